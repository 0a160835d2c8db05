#pragma once

#include <optional>
#include <vector>

#include "engine/core/l_curve.h"
#include "engine/labeling/label_options.h"
#include "engine/mrf/solve.h"

namespace gibbs {

// The labelings may be empty.
struct LabelInput {
  Image bands;
  Labeling mask;      // Zero leaves a pixel out.
  Labeling training;  // Zero where the class is not known.
  Labeling initial;   // The classes' own labels; zero where any will do.
};

struct LabelResult {
  Labeling labels;  // The classes' own labels, and 0 where a pixel is left out.
  Image confidence;
  Image bands;       // The input's, with zeros where a pixel is left out.
  ClassModel model;  // With the weight used.
  LabelPrior prior = LabelPrior::kPotts;
  std::vector<int64_t> sizes;  // Of each class.
  std::vector<LCurvePoint> l_curve;
  std::vector<MrfSolver> solvers;
  SolveSummary summary;
};

// Minimises sum of cost(class | pixel) + weight * sum over edges of affinity * V(class, class').
absl::StatusOr<LabelResult> LabelPixels(LabelInput input, const LabelOptions& options,
                                        RunControl& control);

// An upper bound on the memory that LabelPixels allocates, its result included.
double LabelPixelsBytes(Extent extent, int bands, int classes, const LabelOptions& options,
                        bool has_matrix);

}  // namespace gibbs

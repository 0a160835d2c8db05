#pragma once

#include <optional>
#include <vector>

#include "engine/core/l_curve.h"
#include "engine/labeling/accuracy.h"
#include "engine/labeling/label_options.h"
#include "engine/mrf/solve.h"

namespace gibbs {

// All but the bands may be empty.
struct LabelInput {
  Image bands;
  Labeling mask;      // Zero leaves a pixel out.
  Labeling training;  // Zero where the class is not known.
  Labeling initial;   // The classes' own labels; zero where any will do.
  // Another classifier's probabilities or logits, one channel a class, or one for the second of
  // two. The classes are labelled from 1, and the bands only guide the edges.
  Image scores;
  Labeling reference;  // True labels to measure the result against; zero where unknown.
};

struct LabelResult {
  Labeling labels;  // The classes' own labels, and 0 where a pixel is left out.
  Image confidence;
  Image bands;       // The input's over any gain, with zeros where a pixel is left out.
  ClassModel model;  // With the weight used. From scores, it has only the labels besides.
  LabelPrior prior = LabelPrior::kPotts;
  std::vector<int64_t> sizes;  // Of each class.
  std::vector<LCurvePoint> l_curve;
  std::vector<MrfSolver> solvers;
  SolveSummary summary;
  Image marginals;      // If asked for: each class's probability, in the model's order.
  Image gain;           // By which the bands were divided; empty if they were not.
  bool logits = false;  // How the scores were read.
  std::optional<Accuracy> accuracy;
};

// Minimises sum of cost(class | pixel) + weight * sum over edges of affinity * V(class, class').
absl::StatusOr<LabelResult> LabelPixels(LabelInput input, const LabelOptions& options,
                                        RunControl& control);

// An upper bound on the memory that LabelPixels allocates, its result included.
double LabelPixelsBytes(Extent extent, int bands, int classes, const LabelOptions& options,
                        bool has_matrix);

}  // namespace gibbs

#pragma once

#include <optional>
#include <vector>

#include "engine/core/l_curve.h"
#include "engine/learning/spatial_em.h"
#include "engine/mrf/solve.h"

namespace gibbs {

// In the order of the API's LabelPrior.
enum class LabelPrior {
  kPotts = 1,
  kNone,      // Each pixel on its own.
  kContrast,  // Boundaries cost less across strong edges of the image.
  kLearnt,    // The CRF's logistic edges.
};

// Exactly one of `classes`, a training mask and `model` says what the classes are.
struct LabelOptions {
  std::optional<int> classes;
  std::optional<ClassModel> model;
  Likelihood likelihood = Likelihood::kGaussian;
  std::optional<int> components;  // Gaussians for each trained class.
  Covariance covariance = Covariance::kAuto;
  std::optional<double> looks;
  std::vector<double> proportions;
  bool learn_proportions = false;

  std::optional<LabelPrior> prior;
  std::optional<LabelMatrix>
      adjacency;  // Takes the place of Potts's matrix; kForbidden keeps classes apart.
  std::optional<double> weight;
  int l_curve_points = 0;
  Topology topology = Topology::kGrid4;
  std::optional<double>
      no_data;  // A pixel is left out if any band has this value, which may be NaN.
  MrfOptions solver;

  absl::Status Validate(int bands, bool trained) const;
};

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

// The distinct labels of a training mask, rising, without 0.
std::vector<int> TrainingLabels(const Labeling& training);

// An upper bound on the memory that LabelPixels allocates, its result included.
double LabelPixelsBytes(Extent extent, int bands, int classes, const LabelOptions& options,
                        bool has_matrix);

}  // namespace gibbs

#pragma once

#include <optional>
#include <vector>

#include "engine/core/l_curve.h"
#include "engine/core/overlapping_tiles.h"
#include "engine/labeling/class_model.h"
#include "engine/mrf/solve.h"

namespace gibbs::labeling {

// In the order of the API's Covariance.
enum class Covariance {
  kAuto = 1,  // Shared, unless separate ones fit clearly better.
  kSeparate,
  kShared,
};

// In the order of the API's LabelPrior.
enum class LabelPrior {
  kPotts = 1,
  kNone,      // Each pixel on its own.
  kContrast,  // Boundaries cost less across strong edges of the image.
  kLearnt,    // The CRF's logistic edges.
};

// Exactly one of `classes`, a training mask, another classifier's scores and `model` says what the
// classes are.
struct LabelOptions {
  std::optional<int> classes;
  std::optional<ClassModel> model;
  Likelihood likelihood = Likelihood::kAuto;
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
  Spacing spacing;
  std::optional<int>
      gain_degree;  // Unset: the model's; for `classes`, 2 if the image shows a gain; else 0.
  std::optional<bool> logits;  // Of the scores. Unset: judged by their values.
  double tile_bytes = kTileBytes;
  // Whether the result has these even if the image is labelled in tiles.
  bool keep_bands = true;
  bool keep_gain = true;

  // The model's, or the one given, or the one that the other options imply.
  Likelihood ChosenLikelihood() const;
  absl::Status Validate(int bands, bool trained, bool scored = false) const;
};

inline constexpr int kLabelValues = 1 << 16;

// The distinct labels of a training mask, rising, without 0.
std::vector<int> TrainingLabels(const Labeling& training);

}  // namespace gibbs::labeling

// Part of the public API.
namespace gibbs {
using labeling::Covariance;
using labeling::LabelOptions;
using labeling::LabelPrior;
using labeling::TrainingLabels;
}  // namespace gibbs

#pragma once

#include <optional>
#include <vector>

#include "engine/labeling/decision_tree.h"
#include "engine/labeling/gaussians.h"

namespace gibbs::labeling {

inline constexpr int kMaxClasses = 255;

// In the order of the API's Likelihood.
enum class Likelihood {
  kAuto = 0,  // Only in options: Student for classes that are discovered, and the ensemble for
              // trained ones.
  kGaussian,  // -log of a Gaussian mixture with full covariances.
  kSar,       // Sum over bands of L y^2 / mu + L log mu, for amplitudes y.
  kFusion,    // Sum over bands of C V(y) / sum of C.
  kCrf,       // -log of a softmax of linear scores.
  kStudent,   // As kGaussian, with the heavy tails of Student's t.
  kEnsemble,  // -log(the vote of a random forest and a softmax + 0.01); see ensemble.h.
};

// V(y): straight between its knots, and level beyond them.
struct Potential {
  std::vector<double> values;  // Rising.
  std::vector<double> costs;
  double reliability = 1;
};

// One class. Only the part for the model's likelihood is used.
struct ClassParameters {
  int label = 0;                     // Its value in the result, from 1.
  std::optional<double> proportion;  // If set, -log of it is added to the cost.
  Mixture components;
  std::vector<double> intensities;    // mu, for each band.
  std::vector<Potential> potentials;  // For each band.
  // Of the score: a constant, then for each band of z, z^2 and z's mean over 5 x 5 pixels.
  std::vector<double> coefficients;
  int examples = 0;  // For the ensemble: how many it was trained on.
};

// One member of an ensemble.
struct Voter {
  std::vector<DecisionTree> trees;
  std::vector<double> coefficients;  // For each class: a constant, then one for each feature.
};

// The factors of a labeling's probabilities; see CalibratedMarginals.
struct Calibration {
  double evidence = 1;
  double agreement = 1;
};

// With more bands than this, covariances are rounded to single precision, to keep a model small.
inline constexpr int kMostBandsInDoubles = 32;

// All that is needed to label an image.
struct ClassModel {
  Likelihood likelihood = Likelihood::kGaussian;
  std::vector<ClassParameters> classes;
  double looks = 0;
  // For the CRF and the ensemble: z = (y - mean) / deviation. For the CRF, an edge's ends are alike
  // with probability 1 / (1 + exp(-(e0 + sum over bands of e |dz|))).
  BandScale scale;
  std::vector<double> edge_coefficients;
  std::optional<double> weight;   // Of the prior.
  double degrees_of_freedom = 0;  // For Student's t.
  std::vector<Voter> voters;
  double linear_share = 0;                 // Of each voter's softmax, beside its forest.
  std::optional<Calibration> calibration;  // Unset: probabilities come from sum-product.
  int gain_degree =
      0;  // Each image is first divided by its own gain of this degree; see EstimateGain.

  // Errors name the field within the model.
  absl::Status Validate(int bands) const;
};

// The cost of each class at each pixel, in nats except for given potentials; zero where the pixel
// has no weight.
Image ClassCosts(const ClassModel& model, const Samples& image);

// L, from each class's weighted moments of amplitude: E[y]^2 / E[y^2] = G(L + 1/2)^2 / (L G(L)^2).
double EstimateLooks(const Mixture& moments);

// Sets a class's mean intensities from the moments of its amplitudes.
void SetIntensities(const Gaussian& moments, const BandScale& scale, ClassParameters& parameters);

}  // namespace gibbs::labeling

// Part of the public API.
namespace gibbs {
using labeling::Calibration;
using labeling::ClassModel;
using labeling::ClassParameters;
using labeling::kMaxClasses;
using labeling::Likelihood;
using labeling::Potential;
using labeling::Voter;
}  // namespace gibbs

#pragma once

#include <optional>
#include <vector>

#include "engine/labeling/gaussians.h"

namespace gibbs::labeling {

inline constexpr int kMaxClasses = 255;

// In the order of the API's Likelihood.
enum class Likelihood {
  kGaussian = 1,  // -log of a Gaussian mixture with full covariances.
  kSar,           // Sum over bands of L y^2 / mu + L log mu, for amplitudes y.
  kFusion,        // Sum over bands of C V(y) / sum of C.
  kCrf,           // -log of a softmax of linear scores.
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
};

// All that is needed to label an image.
struct ClassModel {
  Likelihood likelihood = Likelihood::kGaussian;
  std::vector<ClassParameters> classes;
  double looks = 0;
  // For the CRF: z = (y - mean) / deviation, and an edge's ends are alike with probability
  // 1 / (1 + exp(-(e0 + sum over bands of e |dz|))).
  BandScale scale;
  std::vector<double> edge_coefficients;
  std::optional<double> weight;  // Of the prior.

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
using labeling::ClassModel;
using labeling::ClassParameters;
using labeling::kMaxClasses;
using labeling::Likelihood;
using labeling::Potential;
}  // namespace gibbs

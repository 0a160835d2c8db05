#pragma once

#include <optional>

#include "engine/restoration/noise/speckle.h"
#include "engine/restoration/options.h"

namespace gibbs::restoration {

// In the order of the API's Noise.
enum class Noise { kGaussian = 1, kImpulse, kPoisson, kSpeckle, kRician };

struct NoiseModel {
  Noise kind = Noise::kGaussian;
  std::optional<double> gain;               // Poisson: the value of one count.
  std::optional<double> looks;              // Speckle.
  std::optional<double> baseline;           // Poisson: the value at which the variance is 0.
  std::optional<SpeckleForm> speckle_form;  // By default, intensities.
};

struct DenoiseOptions {
  RestorationOptions restoration;
  NoiseModel noise;
  double strength = 1;      // Multiplies the noise's deviation.
  bool keep_known = false;  // Only missing pixels change.
};

}  // namespace gibbs::restoration

// Part of the public API.
namespace gibbs {
using restoration::DenoiseOptions;
using restoration::Noise;
using restoration::NoiseModel;
}  // namespace gibbs

#pragma once

#include <optional>

#include "engine/restoration/options.h"

namespace gibbs::restoration {

// In the order of the API's Noise.
enum class Noise { kGaussian = 1, kImpulse, kPoisson, kSpeckle };

struct NoiseModel {
  Noise kind = Noise::kGaussian;
  std::optional<double> gain;   // Poisson: the value of one count.
  std::optional<double> looks;  // Speckle.
};

struct DenoiseOptions {
  RestorationOptions restoration;
  NoiseModel noise;
};

}  // namespace gibbs::restoration

// Part of the public API.
namespace gibbs {
using restoration::DenoiseOptions;
using restoration::Noise;
using restoration::NoiseModel;
}  // namespace gibbs

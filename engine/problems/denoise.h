#pragma once

#include <optional>

#include "engine/restoration/options.h"

namespace gibbs {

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

struct DenoiseResult : RestorationResult {
  NoiseModel noise;
};

// Checks the options, and picks what they leave open.
absl::StatusOr<Method> DenoiseMethod(const DenoiseOptions& options, bool masked);

// Minimises data(u, noisy) + lambda R(u) on an image or a volume. Pixels where `missing`, unless
// empty, is not 0 have no data term and may hold anything.
absl::StatusOr<DenoiseResult> Denoise(const Image& noisy, const Labeling& missing,
                                      const DenoiseOptions& options, RunControl& control);

// An upper bound on the memory that Denoise allocates, its result included.
double DenoiseBytes(Extent extent, int channels, bool masked, const DenoiseOptions& options,
                    Method method);

}  // namespace gibbs

#pragma once

#include <optional>

#include "engine/restoration/noise/noise_options.h"

namespace gibbs {

struct DenoiseResult : RestorationResult {
  NoiseModel noise;
  Prior prior = Prior::kTv;  // The one used, which by default depends on the noise.
};

// Checks the options, and picks what they leave open. `image` is the size of the input.
absl::StatusOr<Method> DenoiseMethod(const DenoiseOptions& options, bool masked,
                                     Space image = kGreyPicture);

// Minimises data(u, noisy) + lambda R(u) on an image or a volume. Pixels where `missing`, unless
// empty, is not 0 have no data term and may hold anything. It has one channel, or one for each of
// the image's.
absl::StatusOr<DenoiseResult> Denoise(const Image& noisy, const Labeling& missing,
                                      const DenoiseOptions& options, RunControl& control);

// An upper bound on the memory that Denoise allocates, its result included.
double DenoiseBytes(Extent extent, int channels, bool masked, const DenoiseOptions& options,
                    Method method);

}  // namespace gibbs

#pragma once

#include "engine/restoration/noise/noise_options.h"

namespace gibbs::restoration {

// Gaussian denoising where a solver of its own needs far less time and memory than Restore.
// `magnitude` is the image's largest.

// A block prior, in one step. Each component is cleaned at each scale of its NoiseProfile, and a
// coarser scale's result replaces the low frequencies of the next (Burger and Harmeling 2011).
// If `prior` is kLearnt only by default, it becomes another where that suits the noise better.
RestorationResult DenoiseInBlocks(const Image& noisy, float magnitude,
                                  const DenoiseOptions& denoising, Prior& prior,
                                  RunControl& control);

// Total variation on a flat image.
RestorationResult DenoiseByTv(const Image& noisy, float magnitude, const DenoiseOptions& denoising,
                              Prior prior, RunControl& control);

}  // namespace gibbs::restoration

#pragma once

#include "engine/restoration/options.h"

namespace gibbs::restoration {

// Gaussian denoising where a solver of its own needs far less time and memory than Restore.
// `magnitude` is the image's largest.

// A block prior, in one step. Each component is cleaned at its own noise level.
RestorationResult DenoiseInBlocks(const Image& noisy, float magnitude,
                                  const RestorationOptions& options, Prior prior,
                                  RunControl& control);

// Total variation on a flat image.
RestorationResult DenoiseByTv(const Image& noisy, float magnitude,
                              const RestorationOptions& options, Prior prior, RunControl& control);

}  // namespace gibbs::restoration

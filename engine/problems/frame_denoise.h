#pragma once

#include "engine/problems/denoise.h"

namespace gibbs {

// Denoising with the DCT prior. Each component is cleaned at its own noise level.
// `magnitude` is the image's largest.
RestorationResult DenoiseInFrame(const Image& noisy, float magnitude, const DenoiseOptions& options,
                                 RunControl& control);

double FrameDenoiseBytes(Extent extent, int channels);

}  // namespace gibbs

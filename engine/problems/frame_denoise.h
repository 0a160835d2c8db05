#pragma once

#include "engine/problems/denoise.h"

namespace gibbs {

// Denoising with the DCT prior. Channels are decorrelated by a DCT across them, and each result is
// cleaned at its own noise level. A pilot, made by thresholding and refined by the image's repeats,
// sets the prior's weights. `magnitude` is the image's largest.
DenoiseResult DenoiseInFrame(const Image& noisy, float magnitude, const DenoiseOptions& options,
                             RunControl& control);

double FrameDenoiseBytes(Extent extent, int channels);

}  // namespace gibbs

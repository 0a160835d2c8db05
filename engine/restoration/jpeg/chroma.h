#pragma once

#include "engine/core/jpeg_content.h"

namespace gibbs::restoration {

// The mean of each sample's pixels, with the last row and column repeated beyond the image.
Image Subsample(const Image& full, int channel, Subsampling by, Extent extent);

// Enlarges `small` to `extent`, so that the mean over each sample's pixels stays close to the
// sample. Where `small` follows `guide`, a full-size image or an empty one, it takes the guide's
// fine detail too, by the local linear fit of the guided filter (He, Sun and Tang 2010).
Image EnlargeChroma(const Image& small, Subsampling subsampling, const Image& guide, Extent extent);

}  // namespace gibbs::restoration

#pragma once

#include "engine/restoration/subsampling.h"

namespace gibbs::restoration {

// Enlarges `small` to `extent`, so that the mean over each sample's pixels stays close to the
// sample. Where `small` follows `guide`, a full-size image or an empty one, it takes the guide's
// fine detail too, by the local linear fit of the guided filter (He, Sun and Tang 2010).
Image EnlargeChroma(const Image& small, Subsampling subsampling, const Image& guide, Extent extent);

}  // namespace gibbs::restoration

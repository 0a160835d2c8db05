#pragma once

#include "engine/variational/operators/linear_operator.h"

namespace gibbs::tomography {

// The unknown scene of a blurred image or volume. It is periodic, and starts with the observed
// voxels. The rest, at least half the kernel along each axis, stands for what lies beyond both
// borders, whose light reaches in.
Extent SceneExtent(Extent observed, Extent kernel);

// Convolution from that scene to the observed voxels, of one channel, through the DFT. The kernel
// has its centre at size / 2, and may have any size: what lies further from its centre than the
// observed extent is left out. The rest is scaled to a sum of 1, and must have a positive one.
variational::Operator VolumeBlur(const Image& kernel, Extent observed);

// An upper bound on its memory.
double VolumeBlurBytes(Extent observed, Extent kernel);

}  // namespace gibbs::tomography

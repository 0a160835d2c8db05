#pragma once

#include <optional>

#include "engine/core/driver.h"

namespace gibbs::restoration {

// Estimates the blur of a flat image by alternating minimisation of
//
//   |k * u - f|^2 / 2 + lambda (the number of pixels where u has a gradient) / 2
//
// over the kernel k and a cartoon u of the scene, from coarse to fine (Xu, Zheng and Jia 2013). The
// cartoon has sharp steps whatever k is, and so draws k away from the trivial answer of no blur.
// The kernel's support grows with what each level finds, so its size need not be known. A large
// image is judged by its window with the most edges.
//
// The kernel has a sum of 1, and its centre of mass in the middle. It is 1 x 1 for a sharp image.
// Values of `white` or more, if that is given, are clipped and left out. Each level is a stage.
Image EstimateKernel(const Image& blurred, std::optional<float> white, Effort effort,
                     RunControl& control);

// An upper bound on its memory.
double EstimateKernelBytes(Extent extent);

// The centre of the part of a grey image, `side` pixels a side, that has the most edges.
Point BusiestPlace(const Image& grey, int side, std::optional<float> white);

}  // namespace gibbs::restoration

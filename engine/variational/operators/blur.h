#pragma once

#include <vector>

#include "engine/variational/operators/linear_operator.h"

namespace gibbs::variational {

// `extent` with the pixels beyond its border that a kernel reaches.
inline Extent Grown(Extent extent, Extent kernel) {
  return {extent.width + kernel.width - 1, extent.height + kernel.height - 1,
          extent.depth + kernel.depth - 1};
}

// Where the observed pixels start in the grown image, with the kernel's centre at size / 2.
inline Point ViewCorner(Extent kernel) {
  return {(kernel.width - 1) / 2, (kernel.height - 1) / 2, (kernel.depth - 1) / 2};
}

// Lines along each axis whose product a large kernel is, as a Gaussian is; else none.
std::vector<Image> KernelFactors(const Image& kernel);

// Convolution from the grown image to the observed one, so nothing is assumed of what lies beyond
// the border. It takes a pass for each factor; other flat kernels with many entries go through
// the DFT.
Operator Blur(const Image& kernel, Space observed);

// Kernels of one size that hold at the centres of a grid of equal cells, row by row. Between
// centres, their results are mixed bilinearly.
Operator VaryingBlur(const std::vector<Image>& kernels, Extent grid, Space observed);

// The mean over the square or cube within `radius` of each pixel of the mirrored image.
Image BoxMean(const Image& image, int radius);

// An upper bound on the memory of either blur.
double BlurBytes(Extent kernel, Extent grid, Space observed);

}  // namespace gibbs::variational

#pragma once

#include "engine/restoration/blur/kernel_shapes.h"
#include "engine/restoration/options.h"

namespace gibbs {

// The kernels of a blur, side by side in one picture.
struct KernelGrid {
  Image mosaic;
  Extent grid{1, 1};
};

// The size of one kernel. `observed` is that of the blurred image.
absl::StatusOr<Extent> KernelSize(Extent mosaic, Extent grid, Extent observed);

absl::StatusOr<Method> DeblurMethod(const RestorationOptions& options);

// Minimises |kernel * u - blurred|^2 / 2 + lambda R(u). Each kernel is scaled to a sum of 1, and
// its centre is at size / 2. Pixels beyond the border are unknowns too. So are those where `known`,
// unless empty, is 0 and not 1; their values are only a start. It has one channel, or one for each
// of the image's.
absl::StatusOr<RestorationResult> Deblur(const Image& blurred, const KernelGrid& kernels,
                                         const RestorationOptions& options, RunControl& control,
                                         const Image& known = {});

// An upper bound on the memory that Deblur allocates, its result included.
double DeblurBytes(Extent extent, int channels, Extent kernel, Extent grid,
                   const RestorationOptions& options, Method method);

}  // namespace gibbs

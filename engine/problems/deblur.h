#pragma once

#include <optional>

#include "engine/restoration/blur/kernel_shapes.h"
#include "engine/restoration/options.h"

namespace gibbs {

// The kernels of a blur, side by side in one picture.
struct KernelGrid {
  Image mosaic;  // Empty to estimate one kernel from the image.
  Extent grid{1, 1};
  // They blur the values raised to this power, 1 to 3. By default it is chosen from the image.
  std::optional<double> gamma;
};

struct DeblurResult : RestorationResult {
  Image kernel;  // The mosaic that was used, in which each has a sum of 1.
  double gamma = 1;
};

// Whether the kernel of such an image can be estimated.
absl::Status CheckBlind(Extent observed, Extent grid);

// The size of one kernel. `observed` is that of the blurred image.
absl::StatusOr<Extent> KernelSize(Extent mosaic, Extent grid, Extent observed);

absl::StatusOr<Method> DeblurMethod(const RestorationOptions& options, Space image = kGreyPicture);

// Minimises |kernel * u - blurred|^2 / 2 + lambda R(u). Each kernel is scaled to a sum of 1, and
// its centre is at size / 2. Pixels beyond the border are unknowns too. So are those where `known`,
// unless empty, is 0 and not 1; their values are only a start. It has one channel, or one for each
// of the image's.
//
// A photograph with a gamma or with clipped lights gets the data term of
// restoration/blur/exposure.h. If the kernel is to be estimated (restoration/blur/blind.h) and the
// image proves sharp, it is returned as it is.
absl::StatusOr<DeblurResult> Deblur(const Image& blurred, const KernelGrid& kernels,
                                    const RestorationOptions& options, RunControl& control,
                                    const Image& known = {});

// An upper bound on the memory that Deblur allocates, its result included. `kernel` is the size of
// one, or 0 x 0 if it is to be estimated.
double DeblurBytes(Extent extent, int channels, Extent kernel, Extent grid,
                   const RestorationOptions& options, Method method);

}  // namespace gibbs

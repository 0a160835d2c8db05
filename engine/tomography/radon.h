#pragma once

#include <optional>
#include <vector>

#include "engine/variational/operators/linear_operator.h"

namespace gibbs::tomography {

// Parallel-beam line integrals of a square image, in pixels, by Joseph's method (1982). The result
// has a row for each angle, in radians. With x and y counted from pixel size / 2, the ray at
// x cos - y sin = t meets detector t + axis, by default t + detectors / 2 as in scikit-image. It is
// slower than FourierRadon, but has no negative entries.
variational::Operator Radon(Space image, const std::vector<double>& angles, int detectors,
                            std::optional<double> axis = std::nullopt);

// An upper bound on its memory.
double RadonBytes(Space image, Extent sinogram);

}  // namespace gibbs::tomography

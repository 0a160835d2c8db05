#pragma once

#include <vector>

#include "engine/variational/operators/linear_operator.h"

namespace gibbs::tomography {

// Parallel-beam line integrals of a square image, in pixels, by Joseph's method (1982). The result
// has a row for each angle, in radians. With x and y counted from pixel size / 2, the ray at
// x cos - y sin = t meets detector t + detectors / 2, as in scikit-image.
variational::Operator Radon(Space image, const std::vector<double>& angles, int detectors);

// An upper bound on its memory.
double RadonBytes(Space image, Extent sinogram);

// Filtered back-projection with a Hann window, for angles that cover the half circle evenly.
Image FilteredBackProjection(variational::LinearOperator& radon, const Image& sinogram);

}  // namespace gibbs::tomography

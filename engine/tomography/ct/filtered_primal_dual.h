#pragma once

#include <memory>

#include "engine/tomography/ct/sinogram.h"
#include "engine/variational/solvers/energy.h"

namespace gibbs::tomography {

// Zeroes what lies further than `radius` from pixel size / 2 of a square image.
void KeepDisc(double radius, Image& image);

// Minimises |A x - b|^2 / 2 + R(x) over images that are 0 outside their inscribed disc, for a
// convex R, by the primal-dual method with the ramp filter as a preconditioner.
//
// A'A multiplies the frequency f by about 1 / f, so plain methods need as many steps as the root of
// the image's width. Here the dual y of the data takes the step
//   y += G (A x - b - y),  G = s r / (1 + s r),
// with r the ramp filter, which makes A' r A near the identity. The primal step is R's proximal
// map, by a few dual steps that go on from the last iteration's. Samples of b that were not
// measured are unknowns too, which keeps G a convolution.
//
// The energy's data term must be that of the `sinogram`. After each measurement, `x` is the image
// of least energy so far. It stops once the energy changes by less than the share `tolerance`.
std::unique_ptr<Solver> FilteredPrimalDual(const variational::Energy& energy,
                                           const Sinogram& sinogram, const Beam& beam,
                                           double tolerance, Image& x);

}  // namespace gibbs::tomography

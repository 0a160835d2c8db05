#pragma once

#include "engine/variational/operators/linear_operator.h"

namespace gibbs::tomography {

// Images of several coils have the real and imaginary parts of coil c in channels 2 c and 2 c + 1.
// The origin and the zero frequency are both at the first pixel.

// The unitary DFT of each coil's image. Its adjoint is its inverse.
variational::Operator CoilFourier(Space coils);

// SENSE (Pruessmann et al. 1999): a complex image, times each coil's sensitivity, through that DFT.
// The squares of a pixel's sensitivities must add up to at most 1. `maps` must outlive it.
variational::Operator Sense(const Image& maps);

// An upper bound on the memory of either.
double SenseBytes(Space coils);

// The root of the sum of the squares of all channels.
Image RootSumOfSquares(const Image& image);

}  // namespace gibbs::tomography

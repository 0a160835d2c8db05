#pragma once

#include "engine/variational/operators/linear_operator.h"

namespace gibbs::variational {

// The unitary two-dimensional DFT of a complex image, whose two channels are its real and imaginary
// parts. The origin and the zero frequency are both at the first pixel.
Operator Fourier(Extent extent);

}  // namespace gibbs::variational

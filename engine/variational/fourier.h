#pragma once

#include "engine/variational/linear_operator.h"

namespace gibbs {

// The unitary two-dimensional DFT of a complex image, whose two channels are its real and imaginary
// parts. The origin and the zero frequency are both at the first pixel.
Operator Fourier(Extent extent);

}  // namespace gibbs

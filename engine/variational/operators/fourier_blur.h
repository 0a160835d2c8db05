#pragma once

#include "engine/variational/operators/linear_operator.h"

namespace gibbs::variational {

// Blur() for a flat kernel, by the DFT of overlapping tiles: time is linear in the pixels.
Operator FourierBlur(const Image& kernel, Space observed);

// The memory of one tile. The operator holds one, and each thread another.
double FourierBlurBytes(Extent kernel);

}  // namespace gibbs::variational

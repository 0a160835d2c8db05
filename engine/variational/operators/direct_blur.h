#pragma once

#include "engine/variational/operators/linear_operator.h"

namespace gibbs::variational {

// Blur() as a sum over the kernel's entries that are not zero.
Operator DirectBlur(const Image& kernel, Space observed);

// The memory of the operator, or of one thread that applies it.
double DirectBlurBytes(Extent kernel);

}  // namespace gibbs::variational

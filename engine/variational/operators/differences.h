#pragma once

#include "engine/variational/operators/linear_operator.h"

namespace gibbs::variational {

inline int AxisCount(Extent extent) { return extent.depth > 1 ? 3 : 2; }

// Forward differences, one band an axis, and zero across the border.
Operator GradientOperator(Space image);

// For total generalised variation (Bredies, Kunisch and Pock 2010). The input has the image u and
// then a field v, one band an axis. The output has grad u - v, and then the entries of v's
// symmetrised gradient, scaled so that their sum of squares is the matrix's.
Operator TgvOperator(Space image);

}  // namespace gibbs::variational

#pragma once

#include "engine/variational/operators/linear_operator.h"

namespace gibbs::variational {

inline int AxisCount(Extent extent) { return extent.depth > 1 ? 3 : 2; }

// The distance between neighbours along x, y or z, in columns.
inline double StepAlong(int axis, Spacing spacing) {
  return axis == 0 ? 1 : axis == 1 ? spacing.y : spacing.z;
}

// Forward differences, one band an axis, and zero across the border. Each is divided by its axis's
// spacing.
Operator GradientOperator(Space image, Spacing spacing = {});

// For total generalised variation (Bredies, Kunisch and Pock 2010). The input has the image u and
// then a field v, one band an axis. The output has grad u - v, and then the entries of v's
// symmetrised gradient, scaled so that their sum of squares is the matrix's.
Operator TgvOperator(Space image, Spacing spacing = {});

}  // namespace gibbs::variational

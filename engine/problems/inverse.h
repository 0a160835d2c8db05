#pragma once

#include "engine/restoration/options.h"
#include "engine/variational/operators/linear_operator.h"

namespace gibbs {

// Restores an image that was measured through a linear operator H of one's own, by minimising
//
//   |known (H u - observed)|^2 / 2 + lambda R(u)
//
// with any prior, by default total variation. H needs only Apply, ApplyAdjoint and NormSquared;
// client/examples/own_operator.cc shows one. It is an error if ApplyAdjoint is not the transpose of
// Apply, or if NormSquared is too low, since solvers would then diverge.
//
// `observed` has the size of H's range, and the result that of its domain. `known` is empty, or has
// weights from 0 to 1, in one channel or in one for each of `observed`. The default sigma is
// measured in `observed` as in an image, so give it where neighbouring values are unrelated.
absl::StatusOr<RestorationResult> SolveInverse(variational::LinearOperator& map,
                                               const Image& observed,
                                               const RestorationOptions& options,
                                               RunControl& control, const Image& known = {});

}  // namespace gibbs

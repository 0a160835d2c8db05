#pragma once

#include "engine/core/status.h"
#include "engine/variational/operators/linear_operator.h"

namespace gibbs::tomography {

// The coils' sensitivities, by ESPIRiT (Uecker et al. 2014), in the layout of coils.h.
//
// Smooth sensitivities confine the small patches of all coils' k-space to a subspace, which the
// fully sampled centre shows. Projecting each patch onto it is a convolution, and so a matrix at
// each pixel of the image, whose eigenvector of eigenvalue 1 holds the sensitivities. They have a
// length of 1 and the phase of the image at low resolution, and are 0 where there is no signal.
// `sampled` is not 0 where k-space was.
absl::StatusOr<Image> EstimateSensitivities(const Image& kspace, const Image& sampled);

// An upper bound on its memory, the result included.
double SensitivityBytes(Space kspace);

}  // namespace gibbs::tomography

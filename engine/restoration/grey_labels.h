#pragma once

#include "engine/restoration/observation.h"
#include "engine/restoration/options.h"
#include "engine/variational/penalties/group_penalty.h"

namespace gibbs::restoration {

// Restores each channel over evenly spaced grey levels, from its least value to its greatest, with
// a discrete solver. The data term must be a Fidelity on the image itself.
absl::StatusOr<SolveSummary> RestoreAsLabels(const variational::Energy& energy,
                                             const variational::GroupTerms& prior,
                                             const RestorationOptions& options, Image& image,
                                             RunControl& control);

double RestoreAsLabelsBytes(Extent extent, const RestorationOptions& options);

}  // namespace gibbs::restoration

#pragma once

#include "engine/core/driver.h"
#include "engine/core/planes.h"

namespace gibbs::restoration {

// A non-local prior after Lebrun, Buades and Morel (2013). Patches that are alike in the estimate
// form a group, whose mean m and covariance C there give each member x the penalty
// weight (x - m)' C^-1 (x - m) / 2. Each member is solved exactly against its noisy patch, and the
// members are averaged into a new estimate, which serves as the pilot of a second round with 1.5
// times the weight.
//
// Returns the last round's energy, scaled to count each pixel once. The images have one channel, in
// units of the noise's deviation.
Measurement ShrinkPatchGroups(const Image& noisy, float weight, Image& estimate);

}  // namespace gibbs::restoration

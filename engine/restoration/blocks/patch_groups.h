#pragma once

#include "engine/restoration/blocks/block_noise.h"
#include "engine/restoration/blocks/descent.h"

namespace gibbs::restoration {

// A non-local prior after Lebrun, Buades and Morel (2013). Patches that are alike in the estimate
// form a group, whose mean m and covariance C there give each member x the penalty
// weight (x - m)' C^-1 (x - m) / 2. Each member is solved exactly against its noisy patch, and the
// members are averaged into a new estimate, which serves as the pilot of the next of the `rounds`,
// with 1.5 times the weight.
//
// Returns the last round's energy, at x = m and at the minimum, scaled to count each pixel once.
// The images have one channel. Noise of covariance N in a patch makes the penalty's matrix weight N
// C^-1.
Descent ShrinkPatchGroups(const Image& noisy, const BlockNoise& noise, float weight,
                          Image& estimate, int rounds);

}  // namespace gibbs::restoration

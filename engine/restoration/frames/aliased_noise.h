#pragma once

#include "engine/core/planes.h"

namespace gibbs::restoration {

// A pattern that repeats with the frames' pixels shows in each frame as a faint, smooth change of
// brightness. So a fit explains blotches of correlated noise by strong stripes. If the frame has
// such noise, this removes the frequencies near the multiples of 1 / scale from the scene.
void RemoveAliasedNoise(const Image& frame, int scale, Image& scene);

}  // namespace gibbs::restoration

#pragma once

#include "engine/core/planes.h"

namespace gibbs {

// Replaces the values whose weight is 0 with a smooth continuation of the others. `weights` has one
// channel, or one for each of the image's.
void FillHoles(const Image& weights, Image& image);

}  // namespace gibbs

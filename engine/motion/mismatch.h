#pragma once

#include "engine/core/planes.h"

namespace gibbs::motion {

// Each pixel's mean absolute difference of the two slopes and, 0.3 times, of the value, up to 12.
// Where `inside` is 0 it is `outside`.
Image Mismatch(const Image& first, const Image& warped, const Image& inside, float outside);

// Searches every whole shift within `radius` for each pixel's 7 x 7 surroundings. Where the match
// is mutual and far better than the flow's, it replaces the flow. This finds small things that move
// fast, which a pyramid loses. The pictures are grey.
void AdoptFarMatches(const Image& first, const Image& second, int radius, Image& flow);

}  // namespace gibbs::motion

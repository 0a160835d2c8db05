#pragma once

#include <cstdint>

#include "engine/core/planes.h"

namespace gibbs::stereo {

// 1 where a disparity agrees with that of the other view's pixel at x + direction * disparity, else
// 0. That view may be `scale` times smaller, and is then trusted to less than one of its pixels.
Image CheckLeftRight(const Image& disparity, const Image& other_view, int direction, int scale = 1);

// Sets `valid` to 0 in each connected patch of at most so many pixels, where neighbours connect if
// both are valid and their disparities differ by at most 1.
void RemoveSpeckles(const Image& disparity, int most_pixels, Image& valid);

// Gives each pixel whose `valid` is 0 the lesser of the nearest valid disparities in its row, since
// what one camera cannot see lies behind.
void FillFromBehind(const Image& valid, Image& disparity);

// 255 where a pixel's match is outside the right image or behind a nearer pixel's, else 0.
Planes<uint16_t> FindOcclusions(const Image& disparity);

}  // namespace gibbs::stereo

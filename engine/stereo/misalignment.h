#pragma once

#include "engine/stereo/disparity.h"
#include "engine/stereo/view.h"

namespace gibbs::stereo {

// Finds how far the right view is off its rows, by a search in both directions for a grid of small
// patches and a robust fit to their vertical shifts. `rough` and `valid` are the left view's
// disparity and its check in a copy `scale` times smaller. The result is zero if it would move no
// row by a noticeable amount, or if too few patches agree on it.
Misalignment EstimateMisalignment(const StereoView& left, const StereoView& right,
                                  const Image& rough, const Image& valid, int scale);

// The right picture with its rows where the left one has them.
Image Realigned(const Image& right, const Misalignment& misalignment);

}  // namespace gibbs::stereo

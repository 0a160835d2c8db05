#pragma once

#include "engine/stereo/cost_volume.h"
#include "engine/stereo/view.h"

namespace gibbs::stereo {

// One view's search in the other.
struct StereoSearch {
  const StereoView& own;
  const StereoView& other;
  int direction;  // Pixel x matches the other's x + direction * disparity: -1 for the left view.
};

// The sum of three bounded differences: of the census, and of the slopes across and down. A match
// beyond the border costs about as much as a poor true one.
void MatchCosts(const StereoSearch& search, Tile region, DisparityRange range, CostVolume& volume);
// One row of that, in a volume that has its size.
void MatchCostsOfRow(const StereoSearch& search, DisparityRange range, int y, CostVolume& volume);

}  // namespace gibbs::stereo

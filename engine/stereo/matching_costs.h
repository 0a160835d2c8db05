#pragma once

#include "engine/stereo/cost_volume.h"
#include "engine/stereo/view.h"

namespace gibbs::stereo {

struct ViewMatch {
  Image disparity;
  Image valid;         // 1 where the other view agrees, else 0.
  Image distinctness;  // If asked for: see RefineLabels.
};

// A rough match is of copies so many times smaller.
inline constexpr int kRoughScale = 4;

// One view's search in the other.
struct StereoSearch {
  const StereoView& own;
  const StereoView& other;
  int direction;  // Pixel x matches the other's x + direction * disparity: -1 for the left view.
  const ViewMatch* rough = nullptr;
};

// The sum of three bounded differences: of the census, and of the slopes across and down. A match
// beyond the border costs about as much as a poor true one. Leaving a valid rough disparity costs a
// little more, which settles blank, noisy and repeating textures.
void MatchCosts(const StereoSearch& search, Tile region, DisparityRange range, CostVolume& volume);
// One row of that, in a volume that has its size.
void MatchCostsOfRow(const StereoSearch& search, DisparityRange range, int y, CostVolume& volume);

}  // namespace gibbs::stereo

#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>

#include "engine/stereo/cost_volume.h"

namespace gibbs::stereo {

// The weights with which costs are averaged: along the row and then down the column, each step
// multiplies a weight by exp(-1 / reach - edge / contrast).
struct Support {
  float reach_across;  // In pixels.
  float reach_down;
  float contrast;  // In grey levels.
  // From row to row the support may move to the next disparity, and so follow a slanted surface.
  // A mean then rises by one of these: where the lower row is the nearer, and where the upper is.
  int floor_cost = CostVolume::kGreatestCost;
  int ceiling_cost = CostVolume::kGreatestCost;
};

// Each step along a row waits for the last, so several rows go together.
inline constexpr int kRowsAtOnce = 4;

// Replaces each cost with its weighted mean over the whole region, by two recursive passes along
// each axis (after Yang 2012), on one thread. `edges` is a StereoView's. `fill(y)` first gives a
// row its costs, and `use(y)` follows when they are final; each time the row is still in the cache.
void Aggregate(const Planes<uint8_t>& edges, const Support& support, CostVolume& volume,
               absl::FunctionRef<void(int)> fill, absl::FunctionRef<void(int)> use);

inline double AggregateBytes(Extent extent) {
  return Image::Bytes({extent.width, RoundUp(extent.height, kRowsAtOnce)}, 6);
}

}  // namespace gibbs::stereo

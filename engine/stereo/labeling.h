#pragma once

#include <algorithm>
#include <cstdint>

#include "engine/mrf/solve.h"
#include "engine/stereo/cost_volume.h"

namespace gibbs::stereo {

// Each pixel's cheapest label, and the sum of those costs.
MrfResult PickCheapest(const CostVolume& volume);

// Minimises the costs plus the matrix between neighbours, weighted down across `edges`, a
// StereoView's.
absl::StatusOr<MrfResult> PickSmoothly(const CostVolume& volume, const Planes<uint8_t>& edges,
                                       LabelMatrix matrix, const MrfOptions& options,
                                       RunControl& control);

double PickSmoothlyBytes(Extent extent, int labels, const MrfOptions& options);

// How far, within half a label, the least of a V through the costs lies from a label.
inline float SubLabelOffset(const int16_t* costs, int label, int labels) {
  if (label == 0 || label + 1 == labels) return 0;
  const int rise = std::max(costs[label - 1], costs[label + 1]) - costs[label];
  if (rise <= 0) return 0;
  // The V's least is not below zero.
  const int most = std::min(rise, 2 * costs[label]);
  return static_cast<float>(std::clamp(costs[label - 1] - costs[label + 1], -most, most)) /
         static_cast<float>(2 * rise);
}

// 1 less the ratio of a label's cost to the least of those more than one label away, and at least
// 0.
float Distinctness(const int16_t* costs, int label, int labels);

}  // namespace gibbs::stereo

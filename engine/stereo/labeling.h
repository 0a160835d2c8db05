#pragma once

#include <cstdint>
#include <span>

#include "engine/mrf/solve.h"
#include "engine/stereo/cost_volume.h"

namespace gibbs::stereo {

// Sets the cheapest labels of a row's pixels from `start` on, and returns the sum of their costs.
double PickCheapest(const CostVolume& volume, Point start, std::span<Label> labels);

// The costs plus the matrix between neighbours, weighted down across `edges`, a StereoView's.
absl::StatusOr<Model> SmoothModel(const CostVolume& volume, const Planes<uint8_t>& edges,
                                  LabelMatrix matrix);

// With the memory of solving it.
double SmoothModelBytes(Extent extent, int labels, const MrfOptions& options);

// Of a row's pixels from `start` on, given their labels. `refined` is `least` plus where a V
// through the costs has its tip, within half a label. `distinctness`, unless null, is 1 less the
// ratio of the label's cost to the least of those more than one label away, and at least 0.
void RefineLabels(const CostVolume& volume, Point start, std::span<const Label> labels, float least,
                  float* refined, float* distinctness);

}  // namespace gibbs::stereo

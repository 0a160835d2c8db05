#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>

#include "engine/stereo/cost_volume.h"

namespace gibbs::stereo {

// The weights with which costs are averaged: along the row and then down the column, each step
// multiplies a weight by exp(-1 / reach - edge / contrast).
struct Support {
  float reach = 20;
  float contrast = 20;
};

// Each step along a row waits for the last, so several rows go together.
inline constexpr int kRowsAtOnce = 4;

// Replaces each cost with its weighted mean over the whole region, by two recursive passes along
// each axis (after Yang 2012). `edges` is a StereoView's. `fill(y)` first gives a row its costs,
// which are then still in the cache.
void Aggregate(
    const Planes<uint8_t>& edges, Support support, CostVolume& volume,
    absl::FunctionRef<void(int)> fill = [](int /*y*/) {});

inline double AggregateBytes(Extent extent) {
  return Image::Bytes({extent.width, RoundUp(extent.height, kRowsAtOnce)}, 6);
}

}  // namespace gibbs::stereo

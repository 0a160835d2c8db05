#pragma once

#include <cstdint>

#include "engine/stereo/cost_volume.h"

namespace gibbs {

// The weights with which costs are averaged: along the row and then down the column, each step
// multiplies a weight by exp(-1 / reach - edge / contrast).
struct Support {
  float reach = 20;
  float contrast = 20;
};

// Replaces each cost with its weighted mean over the whole region, by two recursive passes along
// each axis (after Yang 2012). `edges` is a StereoView's.
void Aggregate(const Planes<uint8_t>& edges, Support support, CostVolume& volume);

inline double AggregateBytes(Extent extent) { return Image::Bytes(extent, 4); }

}  // namespace gibbs

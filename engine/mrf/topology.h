#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "engine/core/planes.h"

namespace gibbs::mrf {

enum class Topology { kGrid4, kGrid8, kVolume6, kEdgeList };

// From a pixel to a neighbour that comes later in raster order.
struct Offset {
  int dx;
  int dy;
  int dz;
};

inline constexpr std::array<Offset, 4> kImageOffsets{{{1, 0, 0}, {0, 1, 0}, {1, 1, 0}, {-1, 1, 0}}};
inline constexpr std::array<Offset, 3> kVolumeOffsets{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};

// One offset for each channel of a grid's weights: right, down, then down-right and down-left, or
// the next slice.
constexpr std::span<const Offset> Offsets(Topology topology) {
  if (topology == Topology::kVolume6) return kVolumeOffsets;
  if (topology == Topology::kEdgeList) return {};
  return std::span(kImageOffsets).first(topology == Topology::kGrid8 ? 4 : 2);
}

// The pixels [begin, end) of a row whose neighbour at an offset exists, and that neighbour's row.
struct NeighborSpan {
  int begin = 0;
  int end = 0;
  int row = 0;
};

inline NeighborSpan Neighbors(Extent extent, int row, Offset offset) {
  const int y = row % extent.height + offset.dy;
  const int z = row / extent.height + offset.dz;
  if (y < 0 || y >= extent.height || z < 0 || z >= extent.depth) return {};
  return {std::max(0, -offset.dx), extent.width - std::max(0, offset.dx), z * extent.height + y};
}

// 0 or 1. No edge of a grid joins two different rows of the same parity.
inline int RowParity(Extent extent, int row) {
  return (row % extent.height + row / extent.height) % 2;
}

constexpr Offset Reversed(Offset offset) { return {-offset.dx, -offset.dy, -offset.dz}; }

struct Edge {
  int first;
  int second;
};

}  // namespace gibbs::mrf

// Part of the public API.
namespace gibbs {
using mrf::Edge;
using mrf::Offset;
using mrf::Offsets;
using mrf::Topology;
}  // namespace gibbs

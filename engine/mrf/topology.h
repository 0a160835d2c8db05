#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "engine/core/planes.h"

namespace gibbs::mrf {

enum class Topology { kGrid4, kGrid8, kVolume6, kEdgeList, kVolume18, kVolume26 };

constexpr bool IsVolume(Topology topology) {
  return topology == Topology::kVolume6 || topology == Topology::kVolume18 ||
         topology == Topology::kVolume26;
}

// From a pixel to a neighbour that comes later in raster order.
struct Offset {
  int dx;
  int dy;
  int dz;
};

inline constexpr std::array<Offset, 4> kImageOffsets{{{1, 0, 0}, {0, 1, 0}, {1, 1, 0}, {-1, 1, 0}}};
// clang-format off
inline constexpr std::array<Offset, 13> kVolumeOffsets{{
    {1, 0, 0}, {0, 1, 0}, {0, 0, 1},                                      // Through faces,
    {1, 1, 0}, {-1, 1, 0}, {1, 0, 1}, {-1, 0, 1}, {0, 1, 1}, {0, -1, 1},  // edges
    {1, 1, 1}, {-1, 1, 1}, {1, -1, 1}, {-1, -1, 1}}};                     // and corners.
// clang-format on

// One offset for each channel of a grid's weights: the first of kImageOffsets or kVolumeOffsets.
constexpr std::span<const Offset> Offsets(Topology topology) {
  if (topology == Topology::kVolume6) return std::span(kVolumeOffsets).first(3);
  if (topology == Topology::kVolume18) return std::span(kVolumeOffsets).first(9);
  if (topology == Topology::kVolume26) return kVolumeOffsets;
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

// 0 or 1. With up to 8 neighbours, no edge joins two different rows of the same parity.
inline int RowParity(Extent extent, int row) {
  return (row % extent.height + row / extent.height) % 2;
}

// 0 to 3. In no grid does an edge join two different rows of the same colour.
inline int RowColor(Extent extent, int row) {
  return row % extent.height % 2 + 2 * (row / extent.height % 2);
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
using mrf::IsVolume;
using mrf::Offset;
using mrf::Offsets;
using mrf::Topology;
}  // namespace gibbs

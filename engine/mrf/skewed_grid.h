#pragma once

#include <algorithm>

#include "engine/core/buffer.h"
#include "engine/mrf/topology.h"

namespace gibbs::mrf {

// The layout that lets a vector update many pixels while keeping raster order's dependencies.
// A strip is `lanes` rows of one slice. At step t, lane i holds pixel x = t - skew * i, so all of a
// pixel's earlier neighbours belong to earlier steps.
//
// A cell holds one step of one strip, a vector an entry: the unary costs, then for each direction
// the last message received along it, then the weights towards the later and the earlier
// neighbours.
struct SkewedGrid {
  SkewedGrid(Extent grid, Topology topology, int label_count, int lane_count)
      : extent(grid),
        labels(label_count),
        lanes(lane_count),
        directions(static_cast<int>(Offsets(topology).size())),
        skew(topology == Topology::kGrid8 ? 2 : 1),
        steps(grid.width + skew * (lanes - 1)),
        strips_per_slice(DivideRoundingUp(grid.height, lanes)) {}

  int strips() const { return strips_per_slice * extent.depth; }
  int FirstRow(int strip) const {
    return strip / strips_per_slice * extent.height + strip % strips_per_slice * lanes;
  }
  int RowCount(int strip) const {
    return std::min(lanes, extent.height - strip % strips_per_slice * lanes);
  }

  int MessageEntry(int direction) const { return labels * (1 + direction); }
  int WeightEntry(int direction, bool backward) const {
    return MessageEntry(directions) + 2 * direction + (backward ? 1 : 0);
  }
  size_t cell_size() const { return static_cast<size_t>(WeightEntry(directions, false)) * lanes; }
  size_t CellOffset(int strip, int step) const {
    return (static_cast<size_t>(strip) * steps + step) * cell_size();
  }

  Extent extent;
  int labels;
  int lanes;
  int directions;
  int skew;
  int steps;
  int strips_per_slice;
};

}  // namespace gibbs::mrf

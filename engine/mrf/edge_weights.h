#pragma once

#include <functional>

#include "engine/mrf/topology.h"

namespace gibbs::mrf {

// The edges of one row and direction of a grid.
struct EdgeRow {
  int row;
  Offset offset;
  NeighborSpan span;
};

// Writes each edge's affinity, about 1 between like pixels, at the index of its first end.
using Affinity = std::function<void(const EdgeRow& edges, float* affinities)>;

// Weights for a grid's edges: the affinity, or 1 if there is none, and zero where `used`, unless
// empty, is zero at either end. Each is divided by its length in columns, so that a boundary costs
// by its area whatever the voxels' size. With diagonal neighbours all are scaled down, so that a
// straight boundary costs as much as without them.
Image EdgeWeights(Extent extent, Topology topology, const Image& used, const Affinity& affinity,
                  Spacing spacing = {});

// Multiplies by `factor` the values of edges between used pixels, and zeroes the others.
void KeepUsed(const Image& used, const EdgeRow& edges, float factor, float* __restrict values);

}  // namespace gibbs::mrf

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
// empty, is zero at either end. With 8 neighbours they are divided by their length and by
// 1 + sqrt 2, so that a straight boundary costs as much as with 4. With unequal voxel sizes, an
// edge weighs the inverse of its length in columns, so that a boundary costs by its area.
Image EdgeWeights(Extent extent, Topology topology, const Image& used, const Affinity& affinity,
                  Spacing spacing = {});

// Multiplies by `factor` the values of edges between used pixels, and zeroes the others.
void KeepUsed(const Image& used, const EdgeRow& edges, float factor, float* __restrict values);

}  // namespace gibbs::mrf

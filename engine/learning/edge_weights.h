#pragma once

#include <functional>
#include <vector>

#include "engine/mrf/topology.h"

namespace gibbs {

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
// 1 + sqrt 2, so that a straight boundary costs as much as with 4.
Image EdgeWeights(Extent extent, Topology topology, const Image& used, const Affinity& affinity);

// floor + (1 - floor) exp(-d / 2 mean(d)), where d is the squared difference across the edge,
// summed over bands that are multiplied by `scales`. `image` must outlive the result.
Affinity ContrastAffinity(const Image& image, const Image& used, std::vector<float> scales,
                          Topology topology, float floor);

}  // namespace gibbs

#pragma once

#include <span>
#include <vector>

#include "engine/mrf/model.h"

namespace gibbs::mrf {

// The edges at each node of an edge list.
class Adjacency {
 public:
  struct Link {
    int neighbor;
    int edge;
    bool is_second;  // This node is the edge's second end.
  };

  Adjacency(int nodes, const std::vector<Edge>& edges)
      : starts_(nodes + 2), links_(2 * edges.size()) {
    for (const Edge& edge : edges) {
      ++starts_[edge.first + 2];
      ++starts_[edge.second + 2];
    }
    for (size_t i = 1; i < starts_.size(); ++i) starts_[i] += starts_[i - 1];
    for (int index = 0; index < std::ssize(edges); ++index) {
      ThrowIfCancelled();
      const auto [first, second] = edges[index];
      links_[starts_[first + 1]++] = {second, index, false};
      links_[starts_[second + 1]++] = {first, index, true};
    }
  }
  explicit Adjacency(const Model& model)
      : Adjacency(model.topology() == Topology::kEdgeList ? model.extent().width : 0,
                  model.edges()) {}

  static double Bytes(const ModelSize& size) {
    if (size.topology != Topology::kEdgeList) return 0;
    return 1.0 * sizeof(size_t) * size.extent.width +
           2.0 * sizeof(Link) * static_cast<double>(size.edges);
  }

  std::span<const Link> Of(int node) const {
    return {links_.data() + starts_[node], links_.data() + starts_[node + 1]};
  }

 private:
  std::vector<size_t> starts_;
  std::vector<Link> links_;
};

// Calls `use(row, x, weight, is_second)` for each neighbour of a node, in a grid or an edge list.
template <class Use>
void ForEachNeighbor(const Model& model, const Adjacency& adjacency, int row, int x, Use use) {
  if (model.topology() == Topology::kEdgeList) {
    for (const Adjacency::Link& link : adjacency.Of(x)) {
      use(0, link.neighbor, model.weights().At(0, 0, link.edge), link.is_second);
    }
  }
  int channel = 0;
  for (const Offset offset : Offsets(model.topology())) {
    const NeighborSpan later = Neighbors(model.extent(), row, offset);
    const NeighborSpan earlier = Neighbors(model.extent(), row, Reversed(offset));
    if (x >= later.begin && x < later.end)
      use(later.row, x + offset.dx, model.weights().At(row, channel, x), false);
    if (x >= earlier.begin && x < earlier.end) {
      use(earlier.row, x - offset.dx, model.weights().At(earlier.row, channel, x - offset.dx),
          true);
    }
    ++channel;
  }
}

}  // namespace gibbs::mrf

#pragma once

#include <span>
#include <vector>

#include "engine/mrf/model.h"

namespace gibbs::mrf {

// The sizes of a model whose edges are all listed.
inline ModelSize AsEdgeList(ModelSize size) {
  if (size.topology == Topology::kEdgeList) return size;
  size.edges = size.extent.pixels() * std::ssize(Offsets(size.topology));
  size.extent = {static_cast<int>(size.extent.pixels()), 1};
  size.topology = Topology::kEdgeList;
  return size;
}

// Calls `use(ends, table)` for each edge whose weight is not 0 and whose first end is in a row.
// A grid's nodes are numbered in raster order.
template <class Use>
void ForEachEdgeOfRow(const Model& model, int row, Use use) {
  const auto visit = [&use](Edge ends, const EdgeTable& table) {
    if (table.weight != 0) use(ends, table);
  };
  ThrowIfCancelled();
  for (int index = 0; index < std::ssize(model.edges()); ++index)
    visit(model.edges()[index], model.Table(0, 0, index));
  const int width = model.extent().width;
  int direction = 0;
  for (const Offset offset : Offsets(model.topology())) {
    const NeighborSpan span = Neighbors(model.extent(), row, offset);
    for (int x = span.begin; x < span.end; ++x)
      visit({row * width + x, span.row * width + x + offset.dx}, model.Table(row, direction, x));
    ++direction;
  }
}

template <class Use>
void ForEachEdge(const Model& model, Use use) {
  for (int row = 0; row < model.extent().rows(); ++row) ForEachEdgeOfRow(model, row, use);
}

// A labeling in raster order, and back.
inline std::vector<Label> Flatten(const Labeling& labeling) {
  std::vector<Label> labels;
  labels.reserve(labeling.extent().pixels());
  for (int row = 0; row < labeling.rows(); ++row)
    labels.insert(labels.end(), labeling.Row(row), labeling.Row(row) + labeling.width());
  return labels;
}

inline void Unflatten(const std::vector<Label>& labels, Labeling& labeling) {
  for (int row = 0; row < labeling.rows(); ++row)
    std::copy_n(&labels[size_t{1} * row * labeling.width()], labeling.width(), labeling.Row(row));
}

// The edges at each node of an edge list.
class Adjacency {
 public:
  struct Link {
    int neighbor;
    uint32_t edge : 31;
    uint32_t is_second : 1;  // This node is the edge's second end.
  };

  Adjacency(int nodes, const std::vector<Edge>& edges)
      : starts_(nodes + 2), links_(2 * edges.size()) {
    for (const Edge& edge : edges) {
      ++starts_[edge.first + 2];
      ++starts_[edge.second + 2];
    }
    for (size_t i = 1; i < starts_.size(); ++i) starts_[i] += starts_[i - 1];
    for (int index = 0; index < std::ssize(edges); ++index) {
      if (index % 4096 == 0) ThrowIfCancelled();
      const auto [first, second] = edges[index];
      links_[starts_[first + 1]++] = {second, static_cast<uint32_t>(index), 0};
      links_[starts_[second + 1]++] = {first, static_cast<uint32_t>(index), 1};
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

// Calls `use(row, x, table, is_second)` for each neighbour of a node, in a grid or an edge list.
template <class Use>
void ForEachNeighbor(const Model& model, const Adjacency& adjacency, int row, int x, Use use) {
  if (model.topology() == Topology::kEdgeList) {
    for (const Adjacency::Link& link : adjacency.Of(x)) {
      use(0, link.neighbor, model.Table(0, 0, link.edge), link.is_second);
    }
  }
  int channel = 0;
  for (const Offset offset : Offsets(model.topology())) {
    const NeighborSpan later = Neighbors(model.extent(), row, offset);
    const NeighborSpan earlier = Neighbors(model.extent(), row, Reversed(offset));
    if (x >= later.begin && x < later.end)
      use(later.row, x + offset.dx, model.Table(row, channel, x), false);
    if (x >= earlier.begin && x < earlier.end) {
      use(earlier.row, x - offset.dx, model.Table(earlier.row, channel, x - offset.dx), true);
    }
    ++channel;
  }
}

}  // namespace gibbs::mrf

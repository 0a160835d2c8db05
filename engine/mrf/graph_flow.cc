// Push-relabel on an edge list: first in, first out, with periodic exact heights.
#include <deque>
#include <limits>

#include "engine/core/cancellation.h"
#include "engine/mrf/adjacency.h"
#include "engine/mrf/flow_network.h"

namespace gibbs::mrf {
namespace {

class GraphFlow final : public FlowNetwork<int64_t> {
 public:
  GraphFlow(int nodes, const std::vector<Edge>& edges)
      : nodes_(nodes),
        adjacency_(nodes, edges),
        excess_(nodes),
        residuals_{Buffer<int64_t>(edges.size()), Buffer<int64_t>(edges.size())},
        height_(nodes),
        source_side_(DivideRoundingUp(nodes, 64)) {}

  int64_t* Excess(int /*row*/) override { return excess_.data(); }
  int64_t* Forward(int /*row*/, int /*direction*/) override { return residuals_[0].data(); }
  int64_t* Backward(int /*row*/, int /*direction*/) override { return residuals_[1].data(); }
  const uint64_t* SourceSide(int /*row*/) const override { return source_side_.data(); }

  bool Solve(RowRange /*rows*/) override {
    while (true) {
      std::deque<int> active = Search(false);
      std::erase_if(active, [this](int node) { return excess_[node] <= 0; });
      if (active.empty()) break;
      for (int budget = nodes_; budget > 0 && !active.empty(); --budget) {
        ThrowIfCancelled();
        Discharge(active.front(), active);
        active.pop_front();
      }
    }
    std::fill(source_side_.begin(), source_side_.end(), 0);
    for (const int node : Search(true)) source_side_[node / 64] |= uint64_t{1} << (node % 64);
    return true;
  }

 private:
  static constexpr int kStranded = std::numeric_limits<int>::max() - 1;

  int64_t& Residual(const Adjacency::Link& link, bool outwards) {
    return residuals_[link.is_second == outwards ? 1 : 0][link.edge];
  }

  // Sets heights to distances from the excesses or to the deficits. Returns the nodes reached,
  // farthest first.
  std::deque<int> Search(bool from_excess) {
    std::deque<int> reached;
    for (int node = 0; node < nodes_; ++node) {
      const bool start = from_excess ? excess_[node] > 0 : excess_[node] < 0;
      height_[node] = start ? 0 : kStranded;
      if (start) reached.push_front(node);
    }
    for (size_t done = 0; done < reached.size(); ++done) {
      ThrowIfCancelled();
      const int node = reached[reached.size() - 1 - done];
      for (const Adjacency::Link& link : adjacency_.Of(node)) {
        if (height_[link.neighbor] != kStranded || Residual(link, from_excess) == 0) continue;
        height_[link.neighbor] = height_[node] + 1;
        reached.push_front(link.neighbor);
      }
    }
    return reached;
  }

  void Discharge(int node, std::deque<int>& active) {
    int lowest = kStranded;
    for (const Adjacency::Link& link : adjacency_.Of(node)) {
      int64_t& residual = Residual(link, true);
      if (residual > 0 && height_[link.neighbor] < height_[node]) {
        const int64_t flow = std::min(residual, excess_[node]);
        residual -= flow;
        Residual(link, false) += flow;
        excess_[node] -= flow;
        int64_t& received = excess_[link.neighbor];
        if (received <= 0 && received + flow > 0) active.push_back(link.neighbor);
        received += flow;
        if (excess_[node] == 0) return;
      }
      if (residual > 0) lowest = std::min(lowest, height_[link.neighbor]);
    }
    height_[node] = lowest < nodes_ ? lowest + 1 : kStranded;
    if (height_[node] != kStranded) active.push_back(node);
  }

  int nodes_;
  Adjacency adjacency_;
  Buffer<int64_t> excess_;
  std::array<Buffer<int64_t>, 2> residuals_;
  Buffer<int> height_;
  Buffer<uint64_t> source_side_;
};

}  // namespace

std::unique_ptr<FlowNetwork<int64_t>> MakeGraphFlow(int nodes, const std::vector<Edge>& edges) {
  return std::make_unique<GraphFlow>(nodes, edges);
}

double GraphFlowBytes(const ModelSize& size) {
  return Adjacency::Bytes(size) + 20.0 * size.extent.width + 16.0 * static_cast<double>(size.edges);
}

}  // namespace gibbs::mrf

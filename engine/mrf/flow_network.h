#pragma once

#include <cstdint>
#include <memory>
#include <tuple>

#include "engine/core/parallel.h"
#include "engine/mrf/model.h"

namespace gibbs::mrf {

// A minimum-cut problem in residual form, with capacities of the integer type C. The caller fills
// the arrays and may read the residuals back. An edge list has one row and one direction.
template <class C>
class FlowNetwork {
 public:
  virtual ~FlowNetwork() = default;

  // For each node: its capacity from the source less that to the sink.
  virtual C* Excess(int row) = 0;
  // For each edge, at the index of its first end: the capacity to the second end, and back.
  virtual C* Forward(int row, int direction) = 0;
  virtual C* Backward(int row, int direction) = 0;

  // Pushes a maximum flow among the nodes of `rows`. False if a path is too long for C to count.
  [[nodiscard]] virtual bool Solve(RowRange rows) = 0;
  // One bit a node: the smallest source side of a minimum cut. It is unique, whatever the flow.
  virtual const uint64_t* SourceSide(int row) const = 0;
};

template <class C>
using GridFlowMaker = std::unique_ptr<FlowNetwork<C>> (*)(Extent, Topology);
using GridFlowMakers =
    std::tuple<GridFlowMaker<int16_t>, GridFlowMaker<int32_t>, GridFlowMaker<int64_t>>;
GridFlowMakers SelectGridFlow();

template <class C>
std::unique_ptr<FlowNetwork<C>> MakeGridFlow(Extent extent, Topology topology) {
  return std::get<GridFlowMaker<C>>(SelectGridFlow())(extent, topology);
}

// `edges` must outlive the network.
std::unique_ptr<FlowNetwork<int64_t>> MakeGraphFlow(int nodes, const std::vector<Edge>& edges);

// Upper bounds on a network's memory.
double GraphFlowBytes(const ModelSize& size);
double GridFlowBytes(const ModelSize& size, int capacity_bytes);

// How many rows away a node's neighbours can be.
inline int RowReach(Extent extent, Topology topology) {
  if (topology == Topology::kEdgeList) return 0;
  if (!IsVolume(topology)) return 1;
  return extent.height + (topology == Topology::kVolume6 ? 0 : 1);
}

}  // namespace gibbs::mrf

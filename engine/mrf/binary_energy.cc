#include "engine/mrf/binary_energy.h"

#include "engine/mrf/flow_network.h"

namespace gibbs::mrf {

BinaryEnergy::BinaryEnergy(int variables, size_t pairs) : gains_(variables) {
  pairs_.reserve(pairs);
}

double BinaryEnergy::Bytes(int variables, int64_t pairs) {
  const ModelSize single{.extent = {variables, 1}, .topology = Topology::kEdgeList, .edges = pairs};
  return 9.0 * variables + static_cast<double>(pairs) * (sizeof(Pair) + 2 * sizeof(Edge)) +
         2 * GraphFlowBytes(single);
}

void BinaryEnergy::AddUnary(int variable, int64_t at_zero, int64_t at_one) {
  constant_ += at_zero;
  gains_[variable] += at_zero - at_one;
}

void BinaryEnergy::AddPair(Edge variables, std::array<int64_t, 4> costs) {
  const bool negated = costs[1] + costs[2] < costs[0] + costs[3];
  if (negated) costs = {costs[1], costs[0], costs[3], costs[2]};
  submodular_ &= !negated;
  const int64_t both = costs[1] + costs[2] - costs[0] - costs[3];
  const int64_t forward = std::clamp<int64_t>(costs[2] - costs[0], 0, both);
  const int64_t first_rise = costs[2] - costs[0] - forward;
  const int64_t second_rise = costs[3] - costs[0] - first_rise;
  AddUnary(variables.first, costs[0], costs[0] + first_rise);
  AddUnary(variables.second, negated ? second_rise : 0, negated ? 0 : second_rise);
  if (both > 0) pairs_.push_back({variables, forward, both - forward, negated});
}

// The source side is 1. Node 2 v + 1 of a doubled network is the negation of variable v.
BinaryEnergy::Solution BinaryEnergy::Minimize() const {
  const int copies = submodular_ ? 1 : 2;
  const auto variables = static_cast<int>(gains_.size());
  std::vector<Edge> edges;
  edges.reserve(copies * pairs_.size());
  for (const Pair& pair : pairs_) {
    const Edge edge{copies * pair.variables.first,
                    copies * pair.variables.second + (pair.negated ? 1 : 0)};
    edges.push_back(edge);
    if (!submodular_) edges.push_back({edge.second ^ 1, edge.first ^ 1});
  }
  const std::unique_ptr<FlowNetwork<int64_t>> network = MakeGraphFlow(copies * variables, edges);
  int64_t* forward = network->Forward(0, 0);
  int64_t* backward = network->Backward(0, 0);
  for (const Pair& pair : pairs_) {
    forward = std::fill_n(forward, copies, pair.forward);
    backward = std::fill_n(backward, copies, pair.backward);
  }
  int64_t* excess = network->Excess(0);
  absl::int128 least = copies * constant_;
  for (ptrdiff_t variable = 0; variable < variables; ++variable) {
    excess[copies * variable] = gains_[variable];
    if (submodular_) continue;
    excess[2 * variable + 1] = -gains_[variable];
    least -= gains_[variable];
  }
  static_cast<void>(network->Solve({}));  // Only a grid's narrow heights can fail.

  // Flow only moves gains about, and in the end no open arc keeps one from being taken.
  for (int node = 0; node < copies * variables; ++node) least -= std::max<int64_t>(0, excess[node]);
  const auto is_one = [side = network->SourceSide(0)](int node) {
    return ((side[node / 64] >> (node % 64)) & 1) != 0;
  };
  Solution solution{std::vector<Value>(variables, kUnsettled), static_cast<double>(least) / copies};
  for (int variable = 0; variable < variables; ++variable) {
    if (is_one(copies * variable)) {
      solution.values[variable] = kOne;
    } else if (submodular_ || is_one(2 * variable + 1)) {
      solution.values[variable] = kZero;
    }
  }
  return solution;
}

}  // namespace gibbs::mrf

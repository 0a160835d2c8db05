#include <gtest/gtest.h>

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/boykov_kolmogorov_max_flow.hpp>

#include "tests/support/plain_mrf.h"
#include "tests/support/variants.h"

namespace gibbs::mrf {
namespace {

// Boost's max-flow, for energies of two-valued variables.
class BoostCut {
 public:
  explicit BoostCut(int nodes) : graph_(nodes + 2), source_(nodes), sink_(nodes + 1) {}

  void AddUnary(int node, double zero, double one) {
    constant_ += std::min(zero, one);
    zero < one ? AddArc(source_, node, one - zero) : AddArc(node, sink_, zero - one);
  }

  // Costs of (0, 0), (0, 1), (1, 0) and (1, 1).
  void AddPair(int first, int second, double a, double b, double c, double d) {
    AddUnary(first, a, c);
    AddUnary(second, 0, d - c);
    AddArc(first, second, b + c - a - d);
  }

  double Minimum() {
    return constant_ + boost::boykov_kolmogorov_max_flow(
                           graph_, get(&Arc::capacity, graph_), get(&Arc::residual, graph_),
                           get(&Arc::reverse, graph_), get(boost::vertex_index, graph_), source_,
                           sink_);
  }

 private:
  struct Arc {
    double capacity = 0;
    double residual = 0;
    boost::adjacency_list_traits<boost::vecS, boost::vecS, boost::directedS>::edge_descriptor
        reverse;
  };

  void AddArc(int from, int to, double capacity) {
    const auto forward = add_edge(from, to, {capacity}, graph_).first;
    graph_[forward].reverse = add_edge(to, from, {0, 0, forward}, graph_).first;
  }

  boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS, boost::no_property, Arc> graph_;
  int source_;
  int sink_;
  double constant_ = 0;
};

// The least energy when each node takes its label from one of two labelings.
double BestFusion(const PlainMrf& problem, const PlainMrf::Labels& zero,
                  const PlainMrf::Labels& one) {
  BoostCut cut(problem.nodes());
  for (int node = 0; node < problem.nodes(); ++node)
    cut.AddUnary(node, problem.unary[node][zero[node]], problem.unary[node][one[node]]);
  for (const auto& [p, q, direction, w, table] : problem.links) {
    const LabelMatrix& v = problem.matrix;
    cut.AddPair(p, q, w * v(zero[p], zero[q]), w * v(zero[p], one[q]), w * v(one[p], zero[q]),
                w * v(one[p], one[q]));
  }
  return cut.Minimum();
}

TEST(MaxFlow, AgreesWithBoostOnRandomGrids) {
  constexpr std::array kWidths = {1, 31, 63, 64, 65, 128, 150};
  for (int seed = 0; seed < 56; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const Topology topology = kAllTopologies[seed % kAllTopologies.size()];
    const int depth = IsVolume(topology) ? dice.Between(2, 9) : 1;
    const double unit = std::array{1.0, 1e4, 1e9}[seed % 3];  // 16, 32 and 64 bits.
    const int strength = dice.Between(2, 30);
    const LabelMatrix matrix(2, {1, 1.0 * dice.Between(0, 3), 3, 1.0 * dice.Between(0, 2)});
    const PlainMrf problem(
        {kWidths[seed % 7], dice.Between(1, 70 / depth), depth}, topology, matrix, dice,
        [&] { return unit * dice.Between(-40, 40); },
        [&] { return unit * dice.Between(0, strength); });
    const double minimum = BestFusion(problem, PlainMrf::Labels(problem.nodes(), 0),
                                      PlainMrf::Labels(problem.nodes(), 1));
    OnEachInstructionSet([&] {
      const auto [labels, result] = problem.Solve({}).value();
      EXPECT_EQ(problem.Energy(labels), minimum);
      EXPECT_EQ(result.summary.measurement.lower_bound, minimum);
      EXPECT_EQ(result.solvers, std::vector{MrfSolver::kMaxflow});
    });
  }
}

TEST(MaxFlow, FollowsAPathLongerThanSixteenBitsCount) {
  constexpr int kSide = 190;
  Dice dice(1);
  PlainMrf problem(
      {kSide, kSide}, Topology::kGrid4, LabelMatrix::Potts(2, 1), dice, [] { return 0.0; },
      [] { return 5.0; });
  // A snake: down one column and up the next, with one weak link.
  for (PlainMrf::Link& link : problem.links) {
    const int turning_row = link.first % kSide % 2 == 0 ? kSide - 1 : 0;
    if (link.direction == 0 && link.first / kSide != turning_row) link.weight = 0;
    if (link.direction == 1 && link.first == 50 * kSide + 90) link.weight = 2;
  }
  problem.unary[0] = {0, 9};
  problem.unary[kSide - 1] = {9, 0};
  EXPECT_EQ(problem.Energy(problem.Solve({}).value().labels), 2);
}

// Regions give the moves long boundaries, and late cycles that change only a few rows.
PlainMrf RegionProblem(Topology topology) {
  Dice dice(5);
  const Extent extent = IsVolume(topology) ? Extent{12, 10, 40} : Extent{24, 260};
  PlainMrf problem(
      extent, topology, LabelMatrix::Truncated(5, 3, 1, 2), dice,
      [&] { return dice.Between(0, 30); }, [&] { return dice.Between(1, 3); });
  const Labeling truth = Regions(extent, 5, 1);
  for (int node = 0; node < problem.nodes(); ++node)
    problem.unary[node][truth.Row(node / extent.width)[node % extent.width] - 1] -= 5;
  return problem;
}

TEST(Moves, EndWhereBoostFindsNoBetterMove) {
  for (const Topology topology : kAllTopologies) {
    SCOPED_TRACE(static_cast<int>(topology));
    const PlainMrf problem = RegionProblem(topology);
    const PlainMrf::Labels expanded =
        problem.Solve({.solver = MrfSolver::kExpansion}).value().labels;
    const PlainMrf::Labels swapped = problem.Solve({.solver = MrfSolver::kSwap}).value().labels;
    for (int a = 0; a < 5; ++a) {
      EXPECT_EQ(BestFusion(problem, expanded, PlainMrf::Labels(problem.nodes(), a)),
                problem.Energy(expanded));
      for (int b = 0; b < a; ++b) {
        std::array sides = {swapped, swapped};
        std::ranges::replace(sides[0], a, b);
        std::ranges::replace(sides[1], b, a);
        EXPECT_EQ(BestFusion(problem, sides[0], sides[1]), problem.Energy(swapped));
      }
    }
  }
}

}  // namespace
}  // namespace gibbs::mrf

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "engine/mrf/local_search.h"
#include "engine/mrf/message_scale.h"
#include "engine/mrf/site_sweeper.h"
#include "tests/support/plain_mrf.h"
#include "tests/support/variants.h"

namespace gibbs::mrf {
namespace {

// Keeps only the edges of one direction, so that the problem falls into chains.
void KeepChains(PlainMrf& problem, int direction) {
  for (PlainMrf::Link& link : problem.links) link.weight *= link.direction == direction ? 1 : 0;
}

// By dynamic programming along the chains, whose links rise.
double ChainMinimum(const PlainMrf& problem) {
  std::vector<std::vector<double>> costs = problem.unary;
  for (const auto& [first, second, direction, weight, table] : problem.links) {
    for (int b = 0; b < problem.matrix.labels() && weight > 0; ++b) {
      double least = kForbidden;
      for (int a = 0; a < problem.matrix.labels(); ++a)
        least = std::min(least, costs[first][a] + weight * problem.matrix(a, b));
      costs[second][b] += least;
    }
    if (weight > 0) costs[first] = {0};
  }
  double total = 0;
  for (const std::vector<double>& node : costs) total += std::ranges::min(node);
  return total;
}

void ExpectExactOnChains(const PlainMrf& problem) {
  const double minimum = ChainMinimum(problem);
  OnEachInstructionSet([&] {
    const Measurement propagated =
        problem.Solve({.solver = MrfSolver::kBeliefPropagation, .max_iterations = 1})
            .value()
            .result.summary.measurement;
    EXPECT_EQ(propagated.energy(), minimum);
    const Measurement reweighted = problem.Solve({.solver = MrfSolver::kTrws, .max_iterations = 48})
                                       .value()
                                       .result.summary.measurement;
    EXPECT_LE(reweighted.lower_bound.value(), minimum);
    EXPECT_GE(reweighted.lower_bound.value(), 0.99 * minimum);
  });
}

TEST(Messages, CrossStripsAndSlicesInEveryDirection) {
  for (const Topology topology : {Topology::kGrid4, Topology::kGrid8, Topology::kVolume6}) {
    for (int direction = 0; direction < std::ssize(Offsets(topology)); ++direction) {
      SCOPED_TRACE(testing::Message() << static_cast<int>(topology) << " " << direction);
      Dice dice(direction);
      const LabelMatrix lopsided =
          MakeMatrix(3, [&](int /*a*/, int /*b*/) { return dice.Between(0, 9); });
      PlainMrf problem(
          {9, 70, topology == Topology::kVolume6 ? 4 : 1}, topology, lopsided, dice,
          [&] { return dice.Between(0, 20); }, [&] { return dice.Between(1, 3); });
      KeepChains(problem, direction);
      ExpectExactOnChains(problem);
    }
  }
}

TEST(Messages, AreExactForEveryShapeOfMatrix) {
  using Shape = LabelMatrix::Shape;
  const std::vector<std::pair<LabelMatrix, Shape>> cases = {
      {LabelMatrix::Potts(9, 40), Shape::kPotts},
      {LabelMatrix::Truncated(19, 9, 1, 5), Shape::kTruncatedLinear},
      {LabelMatrix::Truncated(19, 9, 1, 99), Shape::kTruncatedLinear},
      {MakeMatrix(19, [](int a, int b) { return 3 + std::min(4 * (a - b) * (a - b), 70); }),
       Shape::kTruncatedQuadratic},
      {LabelMatrix::Truncated(130, 1, 2, 1e9),
       Shape::kTruncatedQuadratic},  // Takes the lower envelope.
      {MakeMatrix(9, [](int a, int b) { return std::abs(a - b) > 2 ? kForbidden : a; }),
       Shape::kGeneral}};
  for (const auto& [matrix, shape] : cases) {
    SCOPED_TRACE(matrix.cap());
    EXPECT_EQ(matrix.shape(), shape);
    Dice dice(1);
    PlainMrf problem(
        {12, 3}, Topology::kGrid4, matrix, dice, [&] { return dice.Between(0, 300); },
        [&] { return dice.Between(0, 2); });
    KeepChains(problem, 0);
    ExpectExactOnChains(problem);
  }
}

TEST(Messages, UseTheNarrowestLanesThatFit) {
  const auto lane = [](double potts) {
    Dice dice(1);
    const PlainMrf problem(
        {4, 4}, Topology::kGrid4, LabelMatrix::Potts(3, potts), dice,
        [&] { return dice.Between(0, 9); }, [] { return 1.0; });
    return ChooseMessageScale(problem.ToModel().value()).lane;
  };
  EXPECT_EQ(lane(80), LaneType::kInt16);
  EXPECT_EQ(lane(1e5), LaneType::kInt32);
  EXPECT_EQ(lane(1e10), LaneType::kDouble);
}

// By node, then label.
std::vector<std::vector<double>> ExactMarginals(const PlainMrf& problem, double temperature) {
  std::vector<std::vector<double>> marginals(problem.nodes(),
                                             std::vector<double>(problem.matrix.labels()));
  problem.Enumerate([&](const PlainMrf::Labels& labels, double energy) {
    for (int node = 0; node < problem.nodes(); ++node)
      marginals[node][labels[node]] += std::exp(-energy / temperature);
  });
  for (std::vector<double>& node : marginals) {
    const double total = std::reduce(node.begin(), node.end());
    for (double& probability : node) probability /= total;
  }
  return marginals;
}

PlainMrf SoftProblem(Topology topology, Extent extent) {
  Dice dice(3);
  const LabelMatrix matrix = MakeMatrix(
      3, [&](int a, int b) { return a == 2 && b == 0 ? kForbidden : 3 * dice.Uniform(); });
  return {extent,
          topology,
          matrix,
          dice,
          [&] { return 4 * dice.Uniform(); },
          [&] { return dice.Uniform(); }};
}

TEST(SumProduct, GivesExactMarginalsOnATree) {
  for (const Topology topology : {Topology::kGrid4, Topology::kEdgeList}) {
    PlainMrf problem = SoftProblem(Topology::kGrid4, {3, 3});
    std::erase_if(problem.links, [](const PlainMrf::Link& link) {
      return link.direction == 1 && link.first % 3 != 1;
    });
    problem.topology = topology;
    if (topology == Topology::kEdgeList) problem.extent = {9, 1};
    const auto marginals = ExactMarginals(problem, 2);
    OnEachInstructionSet([&] {
      for (const MrfSolver solver : {MrfSolver::kSumProduct, MrfSolver::kAuto}) {
        const auto [labels, result] =
            problem.Solve({.solver = solver, .temperature = 2, .confidence = true}).value();
        for (int node = 0; node < 9; ++node) {
          const int width = problem.extent.width;
          EXPECT_NEAR(result.confidence.Row(node / width)[node % width],
                      marginals[node][labels[node]], 1e-4);
        }
      }
    });
  }
}

TEST(SumProduct, TakesAMatrixOfManyDistinctEntries) {
  Dice dice(3);
  const auto cost = [&](auto... /*labels*/) { return 9 * dice.Uniform(); };
  const PlainMrf problem({3, 1}, Topology::kGrid4, MakeMatrix(30, cost), dice, cost,
                         [] { return 1.0; });
  const auto [labels, result] =
      problem.Solve({.solver = MrfSolver::kSumProduct, .confidence = true}).value();
  EXPECT_NEAR(result.confidence.Row(0)[1], std::ranges::max(ExactMarginals(problem, 1)[1]), 1e-4);
}

TEST(GibbsSampler, VisitsLabelsAsOftenAsTheyAreProbable) {
  constexpr int kSweeps = 12000;
  for (const Topology topology : kAllTopologies) {
    const PlainMrf problem =
        SoftProblem(topology, IsVolume(topology) ? Extent{2, 2, 2} : Extent{3, 2});
    const auto marginals = ExactMarginals(problem, 3);
    const Model model = problem.ToModel().value();
    const auto sweeper = MakeSiteSweeper(model);
    Labeling labeling(model.extent(), 1);
    std::vector<double> zeros(problem.nodes());
    for (int sweep = 0; sweep < kSweeps; ++sweep) {
      sweeper->Sweep(labeling, 3, RandomStream(sweep));
      for (int node = 0; node < problem.nodes(); ++node)
        zeros[node] += labeling.Row(node / labeling.width())[node % labeling.width()] == 0 ? 1 : 0;
    }
    for (int node = 0; node < problem.nodes(); ++node)
      EXPECT_NEAR(zeros[node] / kSweeps, marginals[node][0], 0.04);
  }
}

TEST(Annealing, FollowsItsScheduleAndSeed) {
  EXPECT_DOUBLE_EQ((CoolingSchedule{Cooling::kGeometric, 8, 2, 3}.Temperature(1)), 4);
  EXPECT_DOUBLE_EQ((CoolingSchedule{Cooling::kLinear, 8, 2, 3}.Temperature(1)), 5);
  EXPECT_DOUBLE_EQ((CoolingSchedule{Cooling::kLogarithmic, 8, 2, 4}.Temperature(1)), 3.2);
  Dice dice(1);
  const PlainMrf problem(
      {30, 30}, Topology::kGrid4, LabelMatrix::Potts(4, 6), dice,
      [&] { return dice.Between(0, 12); }, [] { return 1.0; });
  const auto labels = [&](const MrfOptions& options) {
    return problem.Solve(options).value().labels;
  };
  EXPECT_NE(labels({.solver = MrfSolver::kAnnealing, .seed = 1}),
            labels({.solver = MrfSolver::kAnnealing, .seed = 2}));
  const double greedy = problem.Energy(labels({.solver = MrfSolver::kIcm}));
  EXPECT_LT(problem.Energy(labels({.solver = MrfSolver::kAnnealing})), 0.95 * greedy);
  EXPECT_GT(problem.Energy(labels({.solver = MrfSolver::kIcm, .change_rate = 1})), greedy);
}

}  // namespace
}  // namespace gibbs::mrf

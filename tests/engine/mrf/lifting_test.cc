#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/edmonds_karp_max_flow.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include "engine/mrf/solve.h"
#include "tests/support/scenes.h"
#include "tests/support/variants.h"

namespace gibbs::mrf {
namespace {

Model RandomModel(Extent extent, int labels, int seed, int power = 1) {
  Dice dice(seed);
  const auto random = [&](int channels, int most) {
    return Costs(
        Fill<float>(extent, channels, [&](auto... /*place*/) { return dice.Between(0, most); }));
  };
  return Model::Create({.unary = random(labels, 60),
                        .pairwise = LabelMatrix::Truncated(labels, 2, power, 1e6),
                        .weights = random(2, 3)})
      .value();
}

// The minimum cut of Ishikawa's graph (2003): a chain of labels for each pixel, with like levels
// joined.
int64_t IshikawaOptimum(const Model& model) {
  using Traits = boost::adjacency_list_traits<boost::vecS, boost::vecS, boost::directedS>;
  using Arc = boost::property<
      boost::edge_capacity_t, int64_t,
      boost::property<boost::edge_residual_capacity_t, int64_t,
                      boost::property<boost::edge_reverse_t, Traits::edge_descriptor>>>;
  const auto [width, height, depth] = model.extent();
  const int labels = model.labels();
  boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS, boost::no_property, Arc> graph(
      2 + width * height * labels);
  const auto node = [&, width = width](int x, int y, int level) {
    return level == 0 ? 0 : level == labels ? 1 : 2 + (y * width + x) * labels + level;
  };
  const auto arc = [&](int from, int to, double capacity) {
    const auto forward =
        boost::add_edge(from, to, Arc(static_cast<int64_t>(capacity)), graph).first;
    const auto backward = boost::add_edge(to, from, Arc(0), graph).first;
    boost::put(boost::edge_reverse, graph, forward, backward);
    boost::put(boost::edge_reverse, graph, backward, forward);
  };
  for (int at = 0; at < width * height * labels; ++at) {
    const int level = at % labels;
    const int x = at / labels % width;
    const int y = at / labels / width;
    arc(node(x, y, level), node(x, y, level + 1), model.unary().At(y, level, x));
    arc(node(x, y, level + 1), node(x, y, level), 1e9);
    for (int down = 0; down < 2 && level > 0; ++down) {
      if (x + 1 - down == width || y + down == height) continue;
      const int other = node(x + 1 - down, y + down, level);
      arc(node(x, y, level), other, 2 * model.weights().At(y, down, x));
      arc(other, node(x, y, level), 2 * model.weights().At(y, down, x));
    }
  }
  return boost::edmonds_karp_max_flow(graph, 0, 1);
}

absl::StatusOr<MrfResult> Lift(const Model& model, bool isotropic = false) {
  RunControl control;
  return SolveMrf(model,
                  {.solver = MrfSolver::kLifting, .effort = Effort::kBest, .isotropic = isotropic},
                  {}, control);
}

TEST(Lifting, FindsAndProvesIshikawasOptimum) {
  for (int seed = 0; seed < 6; ++seed) {
    const Model model = RandomModel({3 + 3 * seed, 1 + seed}, 2 + seed, seed);
    const int64_t optimum = IshikawaOptimum(model);
    OnEachInstructionSet([&] {
      const MrfResult result = Lift(model).value();
      EXPECT_EQ(model.Evaluate(result.labeling).energy(), optimum);
      EXPECT_EQ(result.summary.measurement.lower_bound, optimum);
    });
  }
}

TEST(Lifting, TheIsotropicBoundHoldsAgainstBruteForce) {
  const Model model = RandomModel({3, 3}, 3, 7);
  const auto energy = [&](const Labeling& labeling) {
    double total = model.Evaluate(labeling).data_energy;
    for (int at = 0; at < 18; ++at) {
      const int x = at % 3;
      const int y = at / 3 % 3;
      const auto step = [&](int down) {
        const int other = labeling.Row(std::min(y + down, 2))[std::min(x + 1 - down, 2)];
        return (other > at / 9) == (labeling.Row(y)[x] > at / 9) ? 0
                                                                 : model.weights().At(y, down, x);
      };
      total += 2 * std::hypot(step(0), step(1));
    }
    return total;
  };
  double optimum = kForbidden;
  for (int code = 0; code < 19683; ++code) {
    int rest = code;
    optimum = std::min(optimum, energy(Fill<Label>({3, 3}, 1, [&](auto... /*place*/) {
                         return std::exchange(rest, rest / 3) % 3;
                       })));
  }
  const MrfResult result = Lift(model, true).value();
  EXPECT_NEAR(result.summary.measurement.energy(), energy(result.labeling), 1e-6);
  EXPECT_NEAR(result.summary.measurement.energy(), optimum, 0.02 * optimum);
  EXPECT_THAT(result.summary.measurement.lower_bound.value(),
              testing::AllOf(testing::Le(optimum + 1e-6), testing::Ge(0.97 * optimum)));
}

TEST(Lifting, RefusesOtherMatrices) {
  EXPECT_THAT(Lift(RandomModel({3, 3}, 3, 1, 2)).status().ToString(),
              testing::HasSubstr("entry (0, 2) breaks"));
}

}  // namespace

}  // namespace gibbs::mrf

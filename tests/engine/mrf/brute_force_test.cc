#include <gmock/gmock.h>

#include <cmath>
#include <map>
#include <set>

#include "tests/support/plain_mrf.h"
#include "tests/support/variants.h"

namespace gibbs::mrf {
namespace {

using testing::HasSubstr;

constexpr std::array kSolvers = {MrfSolver::kAuto,
                                 MrfSolver::kTrws,
                                 MrfSolver::kExpansion,
                                 MrfSolver::kSwap,
                                 MrfSolver::kBeliefPropagation,
                                 MrfSolver::kSumProduct,
                                 MrfSolver::kIcm,
                                 MrfSolver::kAnnealing,
                                 MrfSolver::kQpbo};

// Between them these take each width of lane and of capacity.
enum class Numbers { kSmall, kLarge, kReal, kWideRange, kHard };
constexpr std::array kNumbers = {Numbers::kSmall, Numbers::kLarge, Numbers::kReal,
                                 Numbers::kWideRange, Numbers::kHard};

double Draw(Dice& dice, Numbers numbers) {
  if (numbers == Numbers::kLarge) return dice.Between(0, 3000000);
  if (numbers == Numbers::kReal) return dice.Uniform() * 1e-3;
  if (numbers == Numbers::kWideRange)
    return dice.Between(0, 20) + (dice.Between(0, 3) == 0 ? 1e11 : 0);
  return dice.Between(0, 20);
}

PlainMrf TinyProblem(int seed, Topology topology, Numbers numbers, int labels, bool metric) {
  Dice dice(seed);
  const double unit = Draw(dice, numbers) / (numbers == Numbers::kReal ? 1 : 2) * 2;
  const int shape = dice.Between(0, metric ? 1 : 3);
  LabelMatrix matrix = LabelMatrix::Truncated(labels, unit, shape == 2 ? 2 : 1, shape == 0 ? 1 : 3);
  if (shape == 3) {
    matrix = MakeMatrix(labels, [&](int /*a*/, int /*b*/) {
      return numbers == Numbers::kHard && dice.Between(0, 3) == 0 ? kForbidden
                                                                  : Draw(dice, numbers) - unit;
    });
  }
  const bool volume = IsVolume(topology);
  const int width = dice.Between(1, volume ? 2 : 3);
  const Extent extent{width, dice.Between(1, volume || width == 3 ? 2 : 3), volume ? 2 : 1};
  const auto cost = [&] {
    return numbers == Numbers::kHard && dice.Between(0, 5) == 0 ? kForbidden
                                                                : Draw(dice, numbers) * 2 - unit;
  };
  const auto weight = [&] {
    return numbers == Numbers::kReal ? dice.Uniform() : dice.Between(0, 2);
  };
  return {extent, topology, matrix, dice, cost, weight};
}

template <class Check>
void ForTinyProblems(int seeds, int labels, bool metric, Check check) {
  for (int seed = 0; seed < seeds; ++seed) {
    for (const Topology topology : kAllTopologies) {
      for (const Numbers numbers : kNumbers) {
        const int id = seed * 100 + static_cast<int>(topology) * 10 + static_cast<int>(numbers);
        SCOPED_TRACE(id);
        check(TinyProblem(id, topology, numbers, labels, metric));
      }
    }
  }
}

double Rounding(double energy) { return std::abs(energy) < 1 ? 1e-9 : 0; }

// Returns whether the solver found the minimum.
bool ExpectHonest(const PlainMrf& problem, MrfSolver solver, double minimum) {
  SCOPED_TRACE(static_cast<int>(solver));
  const auto solution = problem.Solve(
      {.solver = solver, .max_iterations = 40, .tolerance = 0, .truncate_moves = true});
  if (minimum == kForbidden) {
    EXPECT_THAT(solution.status().ToString(), HasSubstr("the problem is infeasible"));
    return true;
  }
  const Measurement& found = solution.value().result.summary.measurement;
  EXPECT_LT(found.energy(), kForbidden);
  EXPECT_NEAR(found.energy(), problem.Energy(solution->labels), 1e-12);
  EXPECT_LE(found.lower_bound.value_or(minimum), minimum + 1e-15);
  EXPECT_TRUE(found.lower_bound || solver != MrfSolver::kTrws);
  return found.energy() <= minimum + Rounding(minimum);
}

TEST(BruteForce, EverySolverReportsATrueEnergyAndBound) {
  std::map<MrfSolver, int> optimal;
  int runs = 0;
  ForTinyProblems(6, 3, false, [&](const PlainMrf& problem) {
    const double minimum = problem.Minimum();
    OnEachInstructionSet([&] {
      ++runs;
      for (const MrfSolver solver : kSolvers)
        optimal[solver] += ExpectHonest(problem, solver, minimum) ? 1 : 0;
    });
  });
  EXPECT_GE(optimal[MrfSolver::kAuto], 0.97 * runs);
  EXPECT_GE(optimal[MrfSolver::kTrws], 0.9 * runs);
  for (const MrfSolver solver : kSolvers)
    EXPECT_GE(optimal[solver], 0.6 * runs) << static_cast<int>(solver);
}

TEST(BruteForce, TwoSubmodularLabelsAreSolvedExactly) {
  ForTinyProblems(25, 2, false, [](const PlainMrf& problem) {
    if (!problem.matrix.CheckSwap().ok()) return;
    const double minimum = problem.Minimum();
    OnEachInstructionSet([&] {
      EXPECT_TRUE(ExpectHonest(problem, MrfSolver::kMaxflow, minimum));
      EXPECT_TRUE(ExpectHonest(problem, MrfSolver::kAuto, minimum));
    });
  });
}

// Gives each edge its own table, or weights of either sign, or both.
PlainMrf Generalize(PlainMrf problem, int seed) {
  Dice dice(seed);
  const bool tables = seed % 3 != 0 || problem.matrix.has_forbidden();
  const bool signs = seed % 3 != 1;
  for (PlainMrf::Link& link : problem.links) {
    if (signs && dice.Between(0, 2) == 0) link.weight = -link.weight;
    if (!tables) continue;
    link.table = MakeMatrix(problem.matrix.labels(), [&](int /*a*/, int /*b*/) {
      return !signs && dice.Between(0, 15) == 0 ? kForbidden : dice.Between(-5, 12);
    });
  }
  if (problem.links.empty()) problem.matrix = LabelMatrix::Potts(problem.matrix.labels(), 1);
  return problem;
}

TEST(BruteForce, TablesAndNegativeWeightsGiveTrueEnergiesAndBounds) {
  for (const int labels : {2, 3}) {
    int runs = 0;
    std::map<MrfSolver, int> optimal;
    ForTinyProblems(4, labels, false, [&](const PlainMrf& uniform) {
      const PlainMrf problem = Generalize(uniform, runs++);
      const double minimum = problem.Minimum();
      for (const MrfSolver solver : kSolvers)
        optimal[solver] += ExpectHonest(problem, solver, minimum) ? 1 : 0;
    });
    EXPECT_GE(optimal[MrfSolver::kAuto], 0.9 * runs);
    EXPECT_GT(optimal[MrfSolver::kQpbo], optimal[MrfSolver::kExpansion]);
    for (const MrfSolver solver : kSolvers)
      EXPECT_GE(optimal[solver], 0.4 * runs) << static_cast<int>(solver);
  }
}

TEST(BruteForce, QpboSolvesRepulsionOnAGridWithoutOddCycles) {
  for (int seed = 0; seed < 20; ++seed) {
    Dice dice(seed);
    const PlainMrf problem(
        {4, 3}, Topology::kGrid4, LabelMatrix::Potts(2, 1), dice, [&] { return dice.Uniform(); },
        [&] { return -dice.Uniform(); });
    const MrfResult result = problem.Solve({}).value().result;
    EXPECT_THAT(result.solvers, testing::ElementsAre(MrfSolver::kQpbo));
    EXPECT_NEAR(result.summary.measurement.energy(), problem.Minimum(), 1e-12);
    EXPECT_NEAR(result.summary.measurement.lower_bound.value(), problem.Minimum(), 1e-12);
  }
}

TEST(BruteForce, QpboMinimisesCostsThatAreConvexInTheLabelsDifference) {
  for (int seed = 0; seed < 10; ++seed) {
    Dice dice(seed);
    PlainMrf problem(
        {3, 2}, Topology::kGrid4, LabelMatrix::Potts(5, 1), dice, [] { return 0.0; },
        [] { return 1.0; });
    for (PlainMrf::Link& link : problem.links) {
      // The diagonals of such a table are equal only up to rounding.
      link.table = MakeMatrix(5, [step = dice.Normal()](int a, int b) {
        return std::pow(step + 0.7 * b - 0.7 * a, 2);
      });
    }
    EXPECT_NEAR(problem.Energy(problem.Solve({.solver = MrfSolver::kQpbo}).value().labels),
                problem.Minimum(), 1e-9);
  }
}

TEST(BruteForce, MarginalsAreExactOnAChain) {
  for (int seed = 0; seed < 4; ++seed) {
    Dice dice(seed);
    const PlainMrf chain(
        {1, 6}, Topology::kGrid4, LabelMatrix::Truncated(3, 0.5, 1, 2), dice,
        [&] { return 2 * dice.Uniform(); }, [&] { return 0.4 * dice.Uniform(); });
    const PlainMrf problem = seed == 3 ? chain : Generalize(chain, seed);
    std::array<std::array<double, 3>, 6> mass{};
    double total = 0;
    problem.Enumerate([&](const PlainMrf::Labels& labels, double energy) {
      total += std::exp(-energy);
      for (int node = 0; node < 6; ++node) mass[node][labels[node]] += std::exp(-energy);
    });
    const Image marginals = problem.Solve({.marginals = true}).value().result.marginals;
    for (int node = 0; node < 6; ++node) {
      for (int label = 0; label < 3; ++label)
        EXPECT_NEAR(marginals.Row(node, label)[0], mass[node][label] / total, 1e-4) << seed;
    }
  }
}

TEST(BruteForce, AnExactCutsBoundMeetsItsEnergy) {
  Dice dice(1);
  const PlainMrf problem(
      {60, 50}, Topology::kGrid8, LabelMatrix::Potts(2, 0.3), dice, [&] { return dice.Uniform(); },
      [&] { return dice.Uniform(); });
  EXPECT_LT(problem.Solve({}).value().result.summary.measurement.RelativeGap(), 1e-6);
}

// Whether one step of the solver's own kind leads from one labeling to the other.
bool IsOneStep(MrfSolver solver, const PlainMrf::Labels& from, const PlainMrf::Labels& to) {
  std::set<int> involved;
  int changed = 0;
  for (size_t node = 0; node < from.size(); ++node) {
    if (from[node] == to[node]) continue;
    ++changed;
    involved.insert({to[node], solver == MrfSolver::kSwap ? from[node] : to[node]});
  }
  if (solver == MrfSolver::kIcm) return changed <= 1;
  return involved.size() <= (solver == MrfSolver::kSwap ? 2 : 1);
}

TEST(BruteForce, NoMoveImprovesOnALocalSolver) {
  ForTinyProblems(4, 4, true, [](const PlainMrf& problem) {
    for (const MrfSolver solver : {MrfSolver::kExpansion, MrfSolver::kSwap, MrfSolver::kIcm}) {
      const auto solution = problem.Solve({.solver = solver});
      if (!solution.ok()) return;
      const double found = problem.Energy(solution->labels);
      problem.Enumerate([&](const PlainMrf::Labels& labels, double energy) {
        EXPECT_FALSE(energy < found - Rounding(found) &&
                     IsOneStep(solver, solution->labels, labels))
            << static_cast<int>(solver);
      });
    }
  });
}

TEST(BruteForce, NoExpansionImprovesOnAResultWithLabelCosts) {
  for (int seed = 0; seed < 60; ++seed) {
    PlainMrf problem = TinyProblem(seed, kAllTopologies[seed % 6], Numbers::kSmall, 3, true);
    problem.label_costs = {7.0 * (seed % 5), 25, 3.0 * (seed % 7)};
    for (const MrfSolver solver : {MrfSolver::kAuto, MrfSolver::kExpansion}) {
      const PlainMrf::Solution solution = problem.Solve({.solver = solver}).value();
      const Measurement& found = solution.result.summary.measurement;
      EXPECT_EQ(found.energy(), problem.Energy(solution.labels));
      problem.Enumerate([&](const PlainMrf::Labels& labels, double energy) {
        EXPECT_LE(found.lower_bound.value_or(energy), energy);
        EXPECT_FALSE(energy < found.energy() && IsOneStep(solver, solution.labels, labels)) << seed;
      });
    }
  }
}

TEST(BruteForce, NoSolverEndsWorseThanItsStart) {
  ForTinyProblems(2, 3, false, [](const PlainMrf& problem) {
    const double minimum = problem.Minimum();
    PlainMrf::Labels best;
    problem.Enumerate([&](const PlainMrf::Labels& labels, double energy) {
      best = energy == minimum ? labels : best;
    });
    for (const MrfSolver solver : kSolvers) {
      if (minimum == kForbidden || solver == MrfSolver::kSumProduct) continue;
      const MrfOptions options{.solver = solver, .max_iterations = 1, .truncate_moves = true};
      EXPECT_NEAR(problem.Energy(problem.Solve(options, best).value().labels), minimum, 1e-15);
    }
  });
}

TEST(BruteForce, TheUnitOfCostDoesNotMatter) {
  for (const double unit : {0x1p-150, 0x1p44, 0x1p150}) {
    for (const int labels : {2, 3}) {
      Dice dice(labels);
      const PlainMrf problem(
          {3, 3}, Topology::kGrid4, LabelMatrix::Potts(labels, 5 * unit), dice,
          [&] { return unit * dice.Between(0, 20); }, [&] { return dice.Between(1, 2); });
      const Measurement found = problem.Solve({}).value().result.summary.measurement;
      EXPECT_EQ(found.energy(), problem.Minimum()) << unit;
      EXPECT_GT(found.lower_bound.value(), 0.99 * found.energy()) << unit;
    }
  }
}

TEST(Solvers, RefuseAMatrixThatTheyDoNotFit) {
  Dice dice(1);
  const auto error = [&](const LabelMatrix& matrix, MrfSolver solver) {
    const auto one = [] { return 1.0; };
    return PlainMrf({2, 2}, Topology::kGrid4, matrix, dice, one, one)
        .Solve({.solver = solver})
        .status()
        .ToString();
  };
  const LabelMatrix quadratic = LabelMatrix::Truncated(3, 1, 2, 9);
  const LabelMatrix repulsive(2, {1, 0, 0, 1});
  EXPECT_THAT(error(quadratic, MrfSolver::kExpansion),
              HasSubstr("needs a metric, but labels 0, 2 and 1"));
  EXPECT_THAT(error(quadratic, MrfSolver::kMaxflow), HasSubstr("needs two labels"));
  EXPECT_THAT(error(repulsive, MrfSolver::kSwap),
              HasSubstr("needs a semimetric, but labels 0 and 1"));
  EXPECT_THAT(error(repulsive, MrfSolver::kMaxflow), HasSubstr("submodular"));
  EXPECT_EQ(error(quadratic, MrfSolver::kSwap), "OK");
  EXPECT_EQ(error(repulsive, MrfSolver::kAuto), "OK");
}

TEST(Solvers, RefuseWhatDoesNotFitTheModel) {
  const auto create = [](ModelTerms terms) {
    terms.unary = Costs(Image({3, 2}, 2));
    if (terms.pairwise.labels() == 0) terms.pairwise = LabelMatrix(2, {0, kForbidden, 1, 0});
    return Model::Create(std::move(terms));
  };
  const auto error = [&](ModelTerms terms) { return create(std::move(terms)).status().ToString(); };
  EXPECT_THAT(error({.topology = Topology::kEdgeList}), HasSubstr("one row"));
  EXPECT_THAT(error({.weights = Costs(Image({3, 3}, 2))}), HasSubstr("weights"));
  EXPECT_THAT(error({.edges = {{0, 1}}}), HasSubstr("edges"));
  EXPECT_THAT(error({.tables = std::vector<double>(12)}), HasSubstr("its 12 numbers"));
  EXPECT_THAT(error({.label_costs = {1}}), HasSubstr("1 for 2 labels"));
  EXPECT_THAT(error({.label_costs = {1, -1}}), HasSubstr("label_costs: -1"));
  EXPECT_THAT(error({.weights = Costs(Fill<float>({3, 2}, 2, [](auto...) { return -1; }))}),
              HasSubstr("negative weight"));
  EXPECT_EQ(LabelMatrix(3, {1, 2}).labels(), 0);

  const Model model = create({}).value();
  RunControl control;
  EXPECT_THAT(SolveMrf(model, {}, Labeling({2, 3}, 1), control).status().ToString(),
              HasSubstr("initial: it is 3 x 2"));
  Labeling beyond({3, 2}, 1);
  beyond.Row(1)[2] = 2;
  EXPECT_THAT(SolveMrf(model, {}, std::move(beyond), control).status().ToString(),
              HasSubstr("initial: pixel (2, 1) is 2"));
}

TEST(Solvers, EveryStageDescendsAndWatchingChangesNothing) {
  for (const int labels : {2, 4}) {
    Dice dice(1);
    const PlainMrf problem(
        {30, 20}, Topology::kGrid4, LabelMatrix::Truncated(labels, 0.3, 1, 9), dice,
        [&] { return dice.Uniform(); }, [&] { return dice.Uniform(); });
    const Model model = problem.ToModel().value();
    std::vector<MrfSolver> solvers(kSolvers.begin(), kSolvers.end());
    solvers.push_back(MrfSolver::kLifting);
    for (const MrfSolver solver : solvers) {
      SCOPED_TRACE(static_cast<int>(solver));
      const MrfOptions options{.solver = solver, .confidence = true};
      Labeling watched;
      ExpectDescendingStages([&](RunControl& control) {
        watched = SolveMrf(model, options, {}, control).value().labeling;
      });
      EXPECT_TRUE(SameBytes(watched, problem.Solve(options).value().result.labeling));
    }
  }
}

TEST(Solvers, GiveTheSameBytesOnAnyThreads) {
  for (const Topology topology : kAllTopologies) {
    Dice dice(1);
    const Extent extent = IsVolume(topology) ? Extent{70, 40, 5} : Extent{70, 200};
    const PlainMrf problem(
        extent, topology, LabelMatrix::Truncated(4, 0.3, 1, 2), dice,
        [&] { return dice.Uniform(); }, [&] { return dice.Uniform(); });
    for (const MrfSolver solver : kSolvers) {
      const MrfOptions options{.solver = solver, .max_iterations = 5};
      EXPECT_TRUE(SameOnAnyThreads([&] { return problem.Solve(options).value().result.labeling; }))
          << static_cast<int>(topology) << " " << static_cast<int>(solver);
    }
  }
}

}  // namespace
}  // namespace gibbs::mrf

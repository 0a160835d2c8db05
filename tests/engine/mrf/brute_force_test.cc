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
                                 MrfSolver::kAnnealing};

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
  const bool volume = topology == Topology::kVolume6;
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
  ForTinyProblems(8, 3, false, [&](const PlainMrf& problem) {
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

TEST(Solvers, GiveTheSameBytesOnAnyThreads) {
  for (const Topology topology : kAllTopologies) {
    Dice dice(1);
    const Extent extent = topology == Topology::kVolume6 ? Extent{70, 40, 5} : Extent{70, 200};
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

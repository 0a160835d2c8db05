#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <span>

#include "engine/core/block_means.h"
#include "engine/core/block_pool.h"
#include "engine/core/driver.h"
#include "engine/core/holes.h"
#include "engine/core/l_curve.h"
#include "engine/core/parallel.h"
#include "engine/core/pipeline.h"
#include "engine/core/statistics.h"
#include "tests/support/scenes.h"
#include "tests/support/variants.h"

namespace gibbs {
namespace {

// Its energy is 1 + 1 / n^2 above a bound of 1.
class PowerLaw final : public Solver {
 public:
  int Step(int /*most*/) override { return ++steps <= fixed_point ? 1 : (--steps, 0); }
  Measurement Measure() override {
    ++measurements;
    return {1, 1 / std::pow(std::max(steps, 1), 2), 1};
  }
  Image Preview() const override { return {}; }

  int steps = 0;
  int measurements = 0;
  int fixed_point = 1 << 30;
};

TEST(Driver, FindsConvergenceWithFewMeasurements) {
  PowerLaw solver;
  RunControl control;
  const SolveSummary summary = Drive(solver,
                                     {.max_iterations = 9999,
                                      .gap_tolerance = 1e-6,
                                      .measure_interval = 16,
                                      .extrapolate_gap = true},
                                     "", control);
  EXPECT_EQ(summary.stop_reason, StopReason::kConverged);
  EXPECT_GE(solver.steps, 999);
  EXPECT_LE(solver.steps, 1070);
  EXPECT_LE(solver.measurements, 9);
}

TEST(Driver, NamesEachOtherReasonToStop) {
  const auto reason = [](const StopRule& rule, RunControl::Options options, int fixed_point,
                         int expected_steps) {
    PowerLaw solver;
    solver.fixed_point = fixed_point;
    RunControl control(std::move(options));
    const StopReason found = Drive(solver, rule, "", control).stop_reason;
    EXPECT_EQ(solver.steps, expected_steps);
    EXPECT_GE(solver.measurements, 1);
    return found;
  };
  const std::atomic<bool> finish = true;
  EXPECT_EQ(reason({.max_iterations = 7, .measure_interval = 5}, {}, 99, 7),
            StopReason::kIterationLimit);
  EXPECT_EQ(reason({}, {}, 3, 3), StopReason::kStalled);
  EXPECT_EQ(reason({.stall_tolerance = 0.05, .patience = 2}, {}, 99, 5), StopReason::kStalled);
  EXPECT_EQ(reason({}, {.time_budget_seconds = 0}, 99, 0), StopReason::kTimeBudget);
  EXPECT_EQ(reason({}, {.finish_now = &finish}, 99, 0), StopReason::kFinishRequested);
}

TEST(Driver, ReportsRisingFractionsThatEndAtOne) {
  std::vector<double> fractions;
  RunControl control({.observer = [&](const Progress& progress, auto /*preview*/) {
    fractions.push_back(progress.fraction);
  }});
  PowerLaw solver;
  Drive(solver, {.gap_tolerance = 1e-3}, "", control);
  EXPECT_GT(fractions.size(), 10);
  EXPECT_TRUE(std::ranges::is_sorted(fractions));
  EXPECT_EQ(fractions.back(), 1);
}

TEST(Driver, StagesStartWithAReportAndFillTheirShares) {
  std::vector<std::array<double, 3>> ends;
  RunControl control({.observer = [&](const Progress& progress, auto /*preview*/) {
    if (progress.fraction == 0 || progress.fraction == 1)
      ends.push_back(
          {static_cast<double>(progress.stage_index), progress.fraction, progress.job_fraction});
  }});
  const auto solve = [&] {
    PowerLaw solver;
    Drive(solver, {.max_iterations = 3}, "", control);
  };
  {
    const JobShare half(control, 0.5);
    {
      const JobShare quarter(control, 0.5);
      solve();
    }
    const JobShare unused(control, 1);
  }
  solve();
  EXPECT_EQ(ends, decltype(ends)({{1, 0, 0}, {1, 1, 0.25}, {2, 0, 0.5}, {2, 1, 1}}));
}

TEST(BlockPool, ReusedBlocksAreZeroAndMayOutliveIt) {
  for (const size_t size : {1000, 100'000, 3'000'000}) {
    Buffer<uint8_t> survivor;
    {
      BlockPool pool;
      const BlockPool::Scope scope(&pool);
      for (int round = 0; round < 3; ++round) {
        survivor = Buffer<uint8_t>(size);
        EXPECT_EQ(std::ranges::count(survivor, 0), size);
        std::ranges::fill(survivor, 7);
      }
    }
    EXPECT_EQ(std::ranges::count(survivor, 7), size);
  }
}

TEST(BlockMeans, AverageWhatEachBlockCovers) {
  const Image ramp =
      Fill<float>({5, 3}, 1, [](int row, int x, int /*channel*/) { return 10 * row + x; });
  const Image means = BlockMeans(ramp, {}, ramp.extent(), {2, 2}, std::identity());
  EXPECT_EQ(std::vector(means.Row(0), means.Row(0) + 3), std::vector<float>({5.5, 7.5, 9}));
  EXPECT_EQ(std::vector(means.Row(1), means.Row(1) + 3), std::vector<float>({20.5, 22.5, 24}));
  EXPECT_EQ(BlockMeans(ramp, {1, 1}, {3, 2}, {3, 3}, std::identity()).Row(0)[0], 17);
}

TEST(FillHoles, ContinuesTheKnownValuesAndKeepsThem) {
  const Image known = Fill<float>(
      {20, 9, 3}, 1, [](int /*row*/, int x, int /*channel*/) { return x < 6 || x > 13; });
  Image image = Fill<float>(known.extent(), 2, [](int /*row*/, int x, int /*channel*/) {
    return x < 6 ? 10 : x > 13 ? 20 : NAN;
  });
  FillHoles(known, image);
  const std::span row(image.Row(13, 1), 20);
  EXPECT_TRUE(std::ranges::is_sorted(row, [](float a, float b) { return a < b - 1e-3F; }));
  EXPECT_EQ(row[5], 10);
  EXPECT_EQ(row[14], 20);
  EXPECT_NEAR(row[9] + row[10], 30, 1);
}

TEST(UsualRange, NoSinglePixelMovesIt) {
  for (const Extent extent : {Extent{6, 5}, Extent{300, 200}}) {
    Image image = WhiteNoise(extent, 1, 1);
    image.Row(2)[3] = 1e20F;
    image.Row(1)[3] = NAN;
    const ValueRange range = UsualRange(image);
    EXPECT_NEAR(range.greatest, 2.3, 1.3);
    EXPECT_NEAR(range.least, -2.3, 1.3);
  }
}

TEST(Parallel, CancellationReachesWorkers) {
  OnThreads(5, [] {
    std::atomic<bool> cancelled = false;
    std::atomic<int> started = 0;
    const CancellationScope scope(&cancelled);
    const auto spin_until_cancelled = [&](int /*index*/) {
      if (++started == 3) cancelled = true;
      while (true) ThrowIfCancelled();
    };
    EXPECT_THROW(ParallelFor(1000, spin_until_cancelled), Cancelled);
    EXPECT_LE(started, 5);
  });
}

TEST(Pipeline, NoStageOvertakesTheOneBefore) {
  constexpr int kStages = 12;
  constexpr int kSteps = 500;
  OnThreads(5, [&] {
    std::vector<int> reached(kSteps);
    RunPipeline(kStages, [&](int index, PipelineStage& stage) {
      for (int step = 0; step < kSteps; ++step) {
        stage.Await(step + 1);
        if (reached[step] == index) ++reached[step];
        stage.Publish(step + 1);
      }
    });
    EXPECT_EQ(reached, std::vector<int>(kSteps, kStages));
  });
}

TEST(LCurve, FindsTheCorner) {
  EXPECT_EQ(SweepWeights(2, 4, 3), std::vector<double>({0.5, 2, 8}));
  EXPECT_EQ(CornerWeight({{1, 0, 100}, {2, 1, 10}, {3, 30, 5}, {4, 60, 2}, {5, 100, 0}}), 2);
}

}  // namespace
}  // namespace gibbs

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "engine/motion/piecewise_affine.h"
#include "engine/motion/weighted_median.h"
#include "engine/problems/flow.h"
#include "engine/problems/registration.h"
#include "engine/variational/operators/window.h"
#include "tests/engine/motion/moved_scenes.h"
#include "tests/support/variants.h"

namespace gibbs::motion {
namespace {

Image Flow(const PicturePair& pair, const FlowOptions& options = {}) {
  RunControl control;
  return ComputeFlow(pair.first, pair.second, options, control).value().flow;
}

TEST(Interpolator, ReproducesQuadratics) {
  const auto bowl = [](double x, double y) { return 0.1 * x * x - 0.05 * x * y + 2 * y; };
  const Image image =
      Fill<float>({90, 12}, 2, [&](int y, int x, int channel) { return channel + bowl(x, y); });
  const Image expected = Fill<float>({100, 9}, 2, [&](int y, int x, int channel) {
    return channel + bowl(0.83 * x + 1.2, 0.83 * y + 2.7);
  });
  OnEachInstructionSet([&] {
    EXPECT_LT(RootMeanSquare(Resample(Interpolator(image), Similarity(0.83, 1.2, 2.7), {100, 9}),
                             expected),
              1e-3);
  });
}

TEST(Medians, MatchSorting) {
  const Image values = WhiteNoise({21, 9}, 1, 1);
  const Image ones = Fill<float>(values.extent(), 1, [](auto... /*place*/) { return 1; });
  const Image expected = Fill<float>({19, 7}, 1, [&](int y, int x, int /*channel*/) {
    std::array<float, 9> window{};
    for (int at = 0; at < 9; ++at) window[at] = values.Row(y + at / 3)[x + at % 3];
    std::ranges::sort(window);
    return window[4];
  });
  OnEachInstructionSet([&] {
    EXPECT_TRUE(SameBytes(variational::Cut(Median3x3(values), {1, 1}, {19, 7}), expected));
    EXPECT_LT(RootMeanSquare(variational::Cut(WeightedMedian(values, ones, ones, {1, 1, 1e3}),
                                              {1, 1}, {19, 7}),
                             expected),
              2e-3);
  });
}

TEST(PiecewiseAffine, IgnoresOutliersAndFillsHolesUpToAColourEdge) {
  constexpr Extent kSize{150, 120};
  const auto in_front = [](int y, int x) { return x > 60 + y / 4; };
  const Image picture = Fill<float>(
      kSize, 1, [&](int y, int x, int /*channel*/) { return in_front(y, x) ? 200 : 50; });
  const Image truth = Fill<float>(kSize, 2, [&](int y, int x, int part) {
    return in_front(y, x) ? 30 + 0.1 * x - part * 0.2 * y : 0.05 * y + part;
  });
  Dice dice(1);
  std::vector<Match> matches;
  for (int y = 0; y < kSize.height; y += 3) {
    for (int x = 0; x < kSize.width; x += 3) {
      const auto error = static_cast<float>(dice.Normal() * (dice.Uniform() < 0.3 ? 20 : 0.2));
      if (x < 45 || x > 100 || y < 30)
        matches.push_back({x, y, {truth.Row(y, 0)[x] + error, truth.Row(y, 1)[x]}, 9});
    }
  }
  const Segments segments = FindSegments(picture, 10);
  CheckTrace([&](RunControl& control) {
    const AffineFitOptions options{
        .tolerance = 2, .jump = 6, .smoothness = 1, .contrast = 30, .rounds = 8};
    Image found = Render(
        segments, FitPiecewiseAffine(segments, matches, options, "fit", control).functions, 2);
    EXPECT_LT(RootMeanSquare(found, truth), 0.1);
    return found;
  });
}

TEST(Flow, IsRightOnEachInstructionSetAndTheSameOnAnyThreads) {
  constexpr Extent kSize{100, 140};
  const PicturePair frames = Moved(kSize, 2.4, -1.3);
  for (const Effort effort : {Effort::kFast, Effort::kDefault, Effort::kBest}) {
    const auto flow = [&] { return Flow(frames, {.solver = {.effort = effort}}); };
    OnEachInstructionSet([&] {
      EXPECT_LT(RootMeanSquare(flow(), Constant(kSize, {2.4, -1.3})), 0.1);
    });
    EXPECT_TRUE(SameOnAnyThreads(flow));
  }
}

TEST(Flow, FollowsALongPanAndAZoomBeyondThePicture) {
  constexpr Extent kSize{320, 160};
  for (const Homography& map : {Similarity(1, -110, 9), Similarity(1.15, -24, -12)})
    EXPECT_LT(RootMeanSquare(Flow(Moved(kSize, map, 120)),
                             Fill<float>(kSize, 2,
                                         [&](int y, int x, int part) {
                                           return (map(0, 0) - 1) * (part == 0 ? x : y) +
                                                  map(part, 2);
                                         })),
              0.3);
}

TEST(Flow, RefinesAnInitialFlow) {
  constexpr Extent kSize{200, 100};
  const PicturePair frames = Moved(kSize, Similarity(1, 50, 0), 60);
  const Image initial = Constant(kSize, {47, 2});
  for (const FlowModel model : {FlowModel::kRobust, FlowModel::kTvL1})
    EXPECT_LT(RootMeanSquare(variational::Cut(Flow(frames, {.model = model, .initial = &initial}),
                                              {}, {140, 100}),
                             Constant({140, 100}, {50, 0})),
              0.1);
}

TEST(Flow, EveryLevelIsAStageThatDescends) {
  const PicturePair frames = Moved({260, 180}, 2.4, -1.3);
  const auto stages = [&](const FlowOptions& options) {
    return CheckTrace([&](RunControl& control) {
      return ComputeFlow(frames.first, frames.second, options, control).value().flow;
    });
  };
  EXPECT_THAT(stages({}), testing::IsSupersetOf(
                              {"search 2", "search 0", "interpolation", "level 1", "level 0"}));
  EXPECT_THAT(stages({.model = FlowModel::kTvL1}), testing::IsSupersetOf({"level 4", "level 0"}));
}

TEST(Flow, OneHotPixelDoesOnlyLocalHarm) {
  constexpr Extent kSize{60, 50};
  PicturePair frames = Moved(kSize, 2.4, -1.3);
  frames.first.Row(20)[30] = 1e8;
  EXPECT_LT(RootMeanSquare(Flow(frames), Constant(kSize, {2.4, -1.3})), 0.2);
}

TEST(Flow, RefusesImagesThatDoNotPair) {
  const Image image = WhiteNoise({20, 10}, 1, 1);
  Image spoiled = WhiteNoise({20, 10}, 2, 1);
  spoiled.Row(3)[4] = NAN;
  RunControl control;
  for (const Image& other : {Image(), Image({20, 9}, 2), Image({20, 10, 2}, 2), spoiled.Clone()}) {
    EXPECT_TRUE(absl::IsInvalidArgument(ComputeFlow(image, other, {}, control).status()));
    EXPECT_TRUE(
        absl::IsInvalidArgument(ComputeFlow(image, image, {.initial = &other}, control).status()));
  }
}

}  // namespace
}  // namespace gibbs::motion

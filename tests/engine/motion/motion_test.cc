#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include "engine/core/arithmetic.h"
#include "engine/motion/exposure.h"
#include "engine/motion/homography.h"
#include "engine/motion/pyramid.h"
#include "engine/motion/weighted_median.h"
#include "engine/problems/flow.h"
#include "engine/problems/stereo.h"
#include "engine/stereo/aggregation.h"
#include "engine/stereo/view_matching.h"
#include "engine/variational/operators/window.h"
#include "tests/support/scenes.h"
#include "tests/support/variants.h"

namespace gibbs::motion {
namespace {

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

TEST(Aggregate, IsTheMeanWeightedAlongRowThenColumn) {
  constexpr Tile kRegion{2, 1, {37, 6}};
  Dice dice(1);
  const auto edges =
      Fill<uint8_t>({41, 8}, 2, [&](auto... /*place*/) { return dice.Between(0, 20); });
  const Image costs =
      Fill<float>(kRegion.size, 3, [&](auto... /*place*/) { return dice.Between(0, 3000); });
  const auto link = [&](int x, int y, int axis) {
    return std::exp(-1.0 / 9 - edges.Row(y + 1, axis)[x + 2] / 30.0);
  };
  const Image expected = Fill<float>(kRegion.size, 3, [&](int y, int x, int label) {
    double sum = 0;
    double total = 0;
    for (int at = 0; at < 37 * 6; ++at) {
      double weight = 1;
      for (int u = std::min(x, at % 37); u < std::max(x, at % 37); ++u)
        weight *= link(u, at / 37, 0);
      for (int v = std::min(y, at / 37); v < std::max(y, at / 37); ++v) weight *= link(x, v, 1);
      sum += weight * costs.Row(at / 37, label)[at % 37];
      total += weight;
    }
    return sum / total;
  });
  OnEachInstructionSet([&] {
    stereo::CostVolume volume;
    volume.Resize(kRegion, 3);
    Fill<float>(kRegion.size, 3, [&](int y, int x, int label) {
      return volume.At(x, y)[label] = static_cast<int16_t>(costs.Row(y, label)[x]);
    });
    stereo::Aggregate(edges, {9, 30}, volume);
    EXPECT_LT(
        RootMeanSquare(Fill<float>(kRegion.size, 3,
                                   [&](int y, int x, int label) { return volume.At(x, y)[label]; }),
                       expected),
        1);
  });
}

// A texture, and the same moved so that first (x, y) is second (x + u, y + v).
PicturePair Moved(Extent extent, double u, double v) {
  const Interpolator texture(
      GaussianSmoothed(WhiteNoise({extent.width + 40, extent.height + 40}, 3, 1), 1.5));
  return {Resample(texture, Similarity(1, 20, 20), extent),
          Resample(texture, Similarity(1, 20 - u, 20 - v), extent)};
}

Image Constant(Extent extent, std::vector<double> values) {
  return Fill<float>(extent, static_cast<int>(values.size()),
                     [&](int /*y*/, int /*x*/, int channel) { return values[channel]; });
}

TEST(Correspondence, IsRightOnEachInstructionSetAndTheSameOnAnyThreads) {
  constexpr Extent kSize{100, 140};
  const PicturePair frames = Moved(kSize, 2.4, -1.3);
  const PicturePair views = Moved(kSize, 3.3, 0);
  for (const Effort effort : {Effort::kFast, Effort::kDefault, Effort::kBest}) {
    const auto flow = [&] {
      RunControl control;
      return ComputeFlow(frames.first, frames.second, {.solver = {.effort = effort}}, control)
          .value()
          .flow;
    };
    const auto stereo = [&] {
      RunControl control;
      return MatchStereo(views.first, views.second,
                         {.range = {{-9, 4}}, .solver = {.effort = effort}}, control)
          .value()
          .disparity;
    };
    OnEachInstructionSet([&] {
      EXPECT_LT(RootMeanSquare(flow(), Constant(kSize, {2.4, -1.3})), 0.1);
      EXPECT_LT(RootMeanSquare(stereo(), Constant(kSize, {-3.3})), 0.35);
    });
    EXPECT_TRUE(SameOnAnyThreads(flow));
    EXPECT_TRUE(SameOnAnyThreads(stereo));
  }
}

TEST(Correspondence, RefusesImagesThatDoNotPair) {
  const Image image = WhiteNoise({20, 10}, 1, 1);
  Image spoiled = image.Clone();
  spoiled.Row(3)[4] = NAN;
  RunControl control;
  for (const Image& other : {Image(), Image({20, 9}, 1), Image({20, 10, 2}, 1), spoiled.Clone()}) {
    EXPECT_TRUE(absl::IsInvalidArgument(ComputeFlow(image, other, {}, control).status()));
    EXPECT_TRUE(absl::IsInvalidArgument(MatchStereo(other, image, {}, control).status()));
    EXPECT_TRUE(absl::IsInvalidArgument(EstimateDisparities(image, other).status()));
  }
  EXPECT_FALSE(
      MatchStereo(image, WhiteNoise({20, 10}, 3, 1), {StereoModel::kClassic}, control).ok());
}

TEST(Stereo, EstimatesAnUnsetRangeOfAVeryTallPair) {
  constexpr Extent kSize{20, 33000};
  const PicturePair views = Moved(kSize, -2, 0);
  RunControl control;
  const StereoResult result =
      MatchStereo(views.first, views.second, {.solver = {.effort = Effort::kFast}}, control)
          .value();
  EXPECT_LT(RootMeanSquare(result.disparity, Constant(kSize, {2})), 0.3);
}

TEST(Stereo, TilesLeaveNoSeams) {
  constexpr Extent kSize{600, 260};
  const PicturePair views = Moved(kSize, -7.5, 0);
  ASSERT_TRUE(stereo::NeedsTiles(kSize, 300));
  RunControl control;
  const Image disparity =
      MatchStereo(views.first, views.second, {.range = {{0, 299}}}, control).value().disparity;
  EXPECT_LT(RootMeanSquare(disparity, Constant(kSize, {7.5})), 0.2);
}

}  // namespace

}  // namespace gibbs::motion

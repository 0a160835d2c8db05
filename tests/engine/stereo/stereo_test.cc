#include "engine/problems/stereo.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "engine/stereo/aggregation.h"
#include "engine/stereo/occlusions.h"
#include "tests/engine/motion/moved_scenes.h"
#include "tests/support/variants.h"

namespace gibbs::stereo {
namespace {

using motion::Constant;
using motion::Moved;
using motion::PicturePair;

StereoResult Match(const PicturePair& pair, const StereoOptions& options = {}) {
  RunControl control;
  return MatchStereo(pair.first, pair.second, options, control).value();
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
    CostVolume volume;
    volume.Resize(kRegion, 3);
    Fill<float>(kRegion.size, 3, [&](int y, int x, int label) {
      return volume.At(x, y)[label] = static_cast<int16_t>(costs.Row(y, label)[x]);
    });
    Aggregate(
        edges, {.reach_across = 9, .reach_down = 9, .contrast = 30}, volume, [](int /*y*/) {},
        [](int /*y*/) {});
    EXPECT_LT(
        RootMeanSquare(Fill<float>(kRegion.size, 3,
                                   [&](int y, int x, int label) { return volume.At(x, y)[label]; }),
                       expected),
        1);
  });
}

TEST(Stereo, IsRightOnEachInstructionSetAndTheSameOnAnyThreads) {
  constexpr Extent kSize{100, 140};
  const PicturePair views = Moved(kSize, 3.3, 0);
  for (const Effort effort : {Effort::kFast, Effort::kDefault, Effort::kBest}) {
    const auto stereo = [&] {
      return Match(views, {.range = {{-9, 4}}, .solver = {.effort = effort}}).disparity;
    };
    OnEachInstructionSet(
        [&] { EXPECT_LT(RootMeanSquare(stereo(), Constant(kSize, {-3.3})), 0.35); });
    EXPECT_TRUE(SameOnAnyThreads(stereo));
  }
}

TEST(Stereo, FollowsAFloorAcrossTilesAndIntoWhatOneViewLacks) {
  constexpr Extent kSize{700, 260};
  const PicturePair views = Moved(kSize, Homography{{1, -0.3, -2}, {0, 1, 0}, {0, 0, 1}}, 90);
  const Image truth =
      Fill<float>(kSize, 1, [](int y, int /*x*/, int /*channel*/) { return 2 + 0.3 * y; });
  const StereoResult result = Match(views);
  EXPECT_EQ(result.range.least, 0);
  EXPECT_GE(result.range.greatest, 80);
  EXPECT_LT(RootMeanSquare(result.disparity, truth), 0.3);
}

TEST(Stereo, LargeRangesLeaveNoSeamsAtAnyEffortOrWithAPrior) {
  constexpr Extent kSize{600, 260};
  const PicturePair views = Moved(kSize, -7.5, 0);
  for (const StereoOptions& options :
       {StereoOptions{.model = StereoModel::kRobust, .range = {{0, 299}}},
        StereoOptions{.range = {{0, 299}}, .solver = {.effort = Effort::kFast}}})
    EXPECT_LT(RootMeanSquare(Match(views, options).disparity, Constant(kSize, {7.5})), 0.3);
}

TEST(Stereo, RemovesAMisalignmentAndRepeatsWhenGivenIt) {
  constexpr Extent kSize{301, 201};
  // At the centre, which is (150, 100), the right view is 1.5 rows low.
  const PicturePair views =
      Moved(kSize, Homography{{1, 0, -6}, {0.004, 1.006, 1.5 - 0.576 - 0.6}, {0, 0, 1}});
  const StereoResult result = Match(views);
  EXPECT_NEAR(result.misalignment.offset, 1.5, 0.05);
  EXPECT_NEAR(result.misalignment.roll, 0.004, 5e-4);
  EXPECT_NEAR(result.misalignment.scale, 0.006, 8e-4);
  EXPECT_LT(RootMeanSquare(result.disparity, Constant(kSize, {6})), 0.1);
  EXPECT_TRUE(SameBytes(
      Match(views, {.range = result.range, .misalignment = result.misalignment}).disparity,
      result.disparity));
  EXPECT_GT(RootMeanSquare(Match(views, {.misalignment = Misalignment()}).disparity,
                           Constant(kSize, {6})),
            0.3);
  EXPECT_EQ(Match(Moved(kSize, -6, 0)).misalignment, Misalignment());
}

TEST(Stereo, ASmallPatchBeyondTheHorizonMakesNoRangeNegative) {
  constexpr Extent kSize{240, 200};
  PicturePair views = Moved(kSize, -5, 0);
  for (int y = 20; y < 40; ++y) {
    for (int channel = 0; channel < 3; ++channel)
      std::copy_n(views.first.Row(y, channel) + 100, 20, views.second.Row(y, channel) + 130);
  }
  EXPECT_GE(EstimateDisparities(views.first, views.second).value().least, 0);
  EXPECT_LE(EstimateDisparities(views.second, views.first).value().least, -5);
}

TEST(Stereo, EveryStageDescends) {
  const PicturePair views = Moved({100, 100}, -3.3, 0);
  const auto stages = [&](const StereoOptions& options) {
    return motion::CheckTrace([&](RunControl& control) {
      return MatchStereo(views.first, views.second, options, control).value().disparity;
    });
  };
  EXPECT_THAT(stages({.model = StereoModel::kRobust}), testing::ElementsAre("matching"));
  EXPECT_THAT(stages({}), testing::ElementsAre("matching", "planes"));
  EXPECT_THAT(stages({.solver = {.effort = Effort::kBest}}), testing::Contains("refinement"));
}

TEST(Stereo, RefusesImagesThatDoNotPair) {
  const Image image = WhiteNoise({20, 10}, 1, 1);
  Image spoiled = image.Clone();
  spoiled.Row(3)[4] = NAN;
  RunControl control;
  for (const Image& other : {Image(), Image({20, 9}, 1), Image({20, 10, 2}, 1), spoiled.Clone()}) {
    EXPECT_TRUE(absl::IsInvalidArgument(MatchStereo(other, image, {}, control).status()));
    EXPECT_TRUE(absl::IsInvalidArgument(EstimateDisparities(image, other).status()));
  }
  EXPECT_FALSE(
      MatchStereo(image, WhiteNoise({20, 10}, 3, 1), {StereoModel::kClassic}, control).ok());
}

TEST(RemoveSpeckles, WorksBeyondSixteenBitCoordinates) {
  for (const Extent extent : {Extent{8, 50000}, Extent{50000, 8}}) {
    Image disparity(extent, 1);
    disparity.Row(extent.height - 2)[extent.width - 2] = 9;
    Image valid = Constant(extent, {1});
    RemoveSpeckles(disparity, 4, valid);
    EXPECT_TRUE(SameBytes(valid, Fill<float>(extent, 1, [&](int y, int x, int /*channel*/) {
                            return disparity.Row(y)[x] == 0;
                          })));
  }
}

}  // namespace
}  // namespace gibbs::stereo

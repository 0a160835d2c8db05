#include "engine/problems/grabcut.h"

#include <gmock/gmock.h>

#include <cmath>

#include "tests/support/scenes.h"
#include "tests/support/variants.h"

namespace gibbs {
namespace {

using testing::HasSubstr;

constexpr Extent kSize{150, 110};
constexpr Box kBox{35, 15, 115, 95};

// A two-coloured disc on a background of patches.
class GrabCutTest : public testing::Test {
 protected:
  Image Photo(int channels, double gain = 1) const {
    const Labeling patches = Regions(kSize, 3, 1);
    Dice dice(2);
    return Fill<float>(kSize, channels, [&](int y, int x, int channel) {
      const double object = (channel == 0 ? 200 : 60) + (y < 55 ? 0 : 40);
      return gain * ((truth_.Row(y)[x] != 0 ? object : 25 * patches.Row(y)[x] + 30 * channel) +
                     8 * dice.Normal());
    });
  }

  static absl::StatusOr<GrabCutResult> Cut(const Image& image, const GrabCutHints& hints) {
    RunControl control;
    return GrabCut(image, hints, {}, control);
  }

  double Score(const Image& image, const GrabCutHints& hints) const {
    return Agreement(Cut(image, hints).value().mask, truth_);
  }

  static Labeling Stroke(Box where, Label mark, Labeling strokes = Labeling(kSize, 1)) {
    for (int y = where.y0; y < where.y1; ++y)
      std::fill(strokes.Row(y) + where.x0, strokes.Row(y) + where.x1, mark);
    return strokes;
  }

  const Labeling truth_ = Fill<Label>(kSize, 1, [](int y, int x, int /*channel*/) {
    return std::hypot(x - 75, y - 55) < 32 ? 255 : 0;
  });
};

TEST_F(GrabCutTest, FindsTheObjectFromABox) {
  OnEachInstructionSet([&] { EXPECT_GT(Score(Photo(3), {kBox}), 0.999); });
  EXPECT_GT(Score(Photo(1), {kBox}), 0.999);
  EXPECT_GT(Score(Photo(3, 1 / 255.0), {kBox}), 0.999);
  EXPECT_TRUE(SameOnAnyThreads([&] { return Cut(Photo(3), {kBox}).value().mask; }));
}

TEST_F(GrabCutTest, ABoxMayLieOnOrAroundTheBorder) {
  EXPECT_GT(Score(Photo(3), {Box{0, 0, 150, 110}}), 0.99);
  EXPECT_GT(Score(Photo(3), {Box{-50, -2000000000, 2000000000, 999}}), 0.99);
}

TEST_F(GrabCutTest, AHandfulOfStrokePixelsIsEnough) {
  EXPECT_GT(Score(Photo(3), {.strokes = Stroke({75, 53, 76, 57}, kObjectStroke)}), 0.99);
  EXPECT_GT(Score(Photo(3), {.strokes = Stroke({3, 3, 5, 4}, kBackgroundStroke,
                                               Stroke({75, 53, 76, 57}, kObjectStroke))}),
            0.99);
}

TEST_F(GrabCutTest, RefinementObeysNewStrokesAndKeepsTheRest) {
  Labeling strokes =
      Stroke({2, 2, 12, 12}, kObjectStroke, Stroke({70, 30, 80, 40}, kBackgroundStroke));
  const Labeling mask = Cut(Photo(3), {kBox, std::move(strokes), truth_.Clone()}).value().mask;
  EXPECT_EQ(mask.Row(5)[5], 255);
  EXPECT_EQ(mask.Row(35)[75], 0);
  EXPECT_GT(Agreement(mask, truth_), 0.97);
}

TEST_F(GrabCutTest, SaysWhatToAdd) {
  const auto error = [](const Image& image, const GrabCutHints& hints) {
    return Cut(image, hints).status().ToString();
  };
  EXPECT_THAT(error(Photo(3, 0), {kBox}), HasSubstr("add an object stroke"));
  EXPECT_THAT(error(Photo(3), {.strokes = Stroke({0, 0, 9, 9}, kBackgroundStroke)}),
              HasSubstr("add an object stroke"));
  EXPECT_THAT(error(Photo(3), {.strokes = Stroke({0, 0, 150, 110}, kObjectStroke)}),
              HasSubstr("add a background stroke"));
  EXPECT_THAT(error(Photo(3), {}), HasSubstr("give a box"));
  EXPECT_THAT(error(Photo(3), {Box{50, 50, 20, 20}}), HasSubstr("not a width and height"));
  EXPECT_THAT(error(Photo(3), {Box{150, 0, 160, 9}}), HasSubstr("outside the image"));
}

}  // namespace
}  // namespace gibbs

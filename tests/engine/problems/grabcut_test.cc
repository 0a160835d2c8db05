#include "engine/problems/grabcut.h"

#include <gmock/gmock.h>

#include <cmath>

#include "tests/support/plain_mrf.h"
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

// The head shares its colour with a wall, and only the shirt stands out.
TEST_F(GrabCutTest, TheObjectNearsEachSideOfItsBox) {
  const auto is_head = [](int y, int x) { return std::hypot(x - 75, y - 34) < 17; };
  const auto is_shirt = [](int y, int x) { return std::abs(x - 75) < 26 && y >= 48 && y < 92; };
  Dice dice(1);
  const Image photo = Fill<float>(kSize, 3, [&](int y, int x, int channel) {
    if (is_shirt(y, x)) return (channel == 0 ? 230 : 20) + 6 * dice.Normal();
    return (is_head(y, x) || x < 46 || x > 104 ? 150 - 25 * channel : 90 + 10 * channel) +
           6 * dice.Normal();
  });
  const Labeling truth = Fill<Label>(kSize, 1, [&](int y, int x, int /*channel*/) {
    return is_head(y, x) || is_shirt(y, x) ? 255 : 0;
  });
  EXPECT_GT(Agreement(Cut(photo, {Box{47, 14, 103, 95}}).value().mask, truth), 0.99);
}

TEST_F(GrabCutTest, ABoxInNoiseIsNotRefusedWhateverItsShape) {
  EXPECT_GT(Cut(WhiteNoise(kSize, 3, 1), {kBox}).value().object_pixels, kBox.extent().pixels() / 5);
  for (const Extent extent : {Extent{1, 70000}, {70000, 1}, {3, 2}}) {
    RunControl control;
    const Box box{extent.width / 3, extent.height / 3, extent.width / 2 + 1, extent.height / 2 + 1};
    EXPECT_TRUE(GrabCut(WhiteNoise(extent, 3, 1), {box}, {.matte = true}, control).ok())
        << extent.width;
  }
}

TEST_F(GrabCutTest, AHotPixelDoesNoHarm) {
  Image photo = Photo(3);
  photo.Row(55)[75] = photo.Row(10)[75] = 1e9;
  EXPECT_GT(Score(photo, {kBox}), 0.999);
}

TEST_F(GrabCutTest, StagesDescendAndTheBoundMeetsTheEnergy) {
  ExpectDescendingStages([&](RunControl& control) {
    const Measurement found =
        GrabCut(Photo(3), {kBox}, {.matte = true}, control).value().summary.measurement;
    EXPECT_EQ(found.lower_bound, found.energy());
  });
}

TEST_F(GrabCutTest, TheMatteRecoversOpacityAndColour) {
  const auto opacity = [](int y, int x) {
    return std::clamp((34 - std::hypot(x - 75, y - 55)) / 4, 0.0, 1.0);
  };
  constexpr std::array kObject = {220, 60, 40};
  Dice dice(1);
  const Image photo = Fill<float>(kSize, 3, [&](int y, int x, int channel) {
    return std::lerp(channel == 1 ? 150 + 0.3 * x : 30.0, 1.0 * kObject[channel], opacity(y, x)) +
           dice.Normal();
  });
  const auto matte = [&] {
    RunControl control;
    return GrabCut(photo, {kBox}, {.matte = true}, control).value();
  };
  OnEachInstructionSet([&] {
    const GrabCutResult result = matte();
    std::array<double, 4>
        sums{};  // Pixels on the edge, and the errors of the matte, the mask and green.
    for (int y = 0; y < kSize.height; ++y) {
      for (int x = 0; x < kSize.width; ++x) {
        sums[0] += opacity(y, x) > 0 && opacity(y, x) < 1 ? 1 : 0;
        sums[1] += std::abs(result.matte.Row(y)[x] - opacity(y, x));
        sums[2] += std::abs(result.mask.Row(y)[x] / 255.0 - opacity(y, x));
        if (opacity(y, x) < 1)
          sums[3] += result.matte.Row(y)[x] * std::abs(result.foreground.Row(y, 1)[x] - kObject[1]);
      }
    }
    EXPECT_LT(sums[1], sums[2] / 3);
    EXPECT_LT(sums[3] / sums[0], 7);  // It is 19 in the photograph.
  });
  EXPECT_TRUE(SameOnAnyThreads([&] { return matte().matte; }));
}

TEST_F(GrabCutTest, ChecksItsInputs) {
  EXPECT_THAT(Cut({}, {kBox}).status().ToString(), HasSubstr("image: it is empty"));
  EXPECT_THAT(Cut(Image({50, 50, 2}, 1), {kBox}).status().ToString(), HasSubstr("a volume"));
  EXPECT_THAT(Cut(Photo(1), {.previous = Labeling({2, 2}, 1)}).status().ToString(),
              HasSubstr("previous: it is 2 x 2"));
  EXPECT_THAT(Cut(Photo(1), {.strokes = Stroke(kBox, 3)}).status().ToString(),
              HasSubstr("has 3, not 0, 1 or 2"));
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

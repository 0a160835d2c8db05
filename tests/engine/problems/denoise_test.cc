#include "engine/problems/denoise.h"

#include <gmock/gmock.h>

#include <cmath>

#include "engine/core/arithmetic.h"
#include "engine/restoration/noise/noise_level.h"
#include "tests/support/scenes.h"
#include "tests/support/variants.h"

namespace gibbs {
namespace {

absl::StatusOr<DenoiseResult> Clean(const Image& noisy, const RestorationOptions& options = {},
                                    const NoiseModel& noise = {}, const Labeling& missing = {}) {
  RunControl control;
  return Denoise(noisy, missing, {options, noise}, control);
}

TEST(NoiseLevel, IsFoundBesideEdgesAndSaturation) {
  const Labeling truth = Regions({200, 200}, 4, 1);
  for (const double sigma : {1.0, 8.0, 30.0}) {
    Image noisy = NoisyRegions(truth, 1, 50, sigma, 2);
    for (int row = 0; row < 90; ++row) std::fill_n(noisy.Row(row), 200, 255);
    EXPECT_NEAR(restoration::EstimateNoise(noisy).sigma, sigma, 0.06 * sigma);
  }
  EXPECT_NEAR(restoration::EstimateNoise(NoisyRegions(Regions({3, 2000}, 1, 1), 1, 50, 8, 2)).sigma,
              8, 0.5);
}

TEST(Denoise, DefaultsRemoveMostNoise) {
  const Labeling truth = Regions({96, 96}, 3, 1);
  const RestorationResult result = Clean(NoisyRegions(truth, 3, 60, 20, 2)).value();
  EXPECT_NEAR(result.sigma.value(), 20, 1);
  EXPECT_LT(RootMeanSquare(result.image, NoisyRegions(truth, 3, 60, 0, 2)), 7);
}

TEST(Denoise, DefaultsScaleWithTheData) {
  const Image bytes = NoisyRegions(Regions({64, 64}, 3, 1), 1, 60, 20, 2);
  const Image expected = Clean(bytes).value().image;
  for (const double gain : {257.0, 1 / 255.0, 1e20, 1e-20}) {
    const auto scale = [&](const Image& image, double by) {
      return Fill<float>(image.extent(), 1,
                         [&](int row, int x, int /*channel*/) { return image.Row(row)[x] * by; });
    };
    EXPECT_LT(RootMeanSquare(scale(Clean(scale(bytes, gain)).value().image, 1 / gain), expected),
              0.01)
        << gain;
  }
}

TEST(Denoise, TheDctPriorKeepsTextureThatTvLoses) {
  const auto weave = [](double sigma) {
    Dice dice(1);
    return Fill<float>({300, 150}, 1, [&](int y, int x, int /*channel*/) {
      return 128 + 30 * std::sin(0.9 * x + 0.4 * y) + sigma * dice.Normal();
    });
  };
  OnEachInstructionSet(
      [&] { EXPECT_LT(RootMeanSquare(Clean(weave(20)).value().image, weave(0)), 7); });
  EXPECT_GT(RootMeanSquare(Clean(weave(20), {.prior = Prior::kTv}).value().image, weave(0)), 10);
  EXPECT_TRUE(SameOnAnyThreads([&] { return Clean(weave(20)).value().image; }));
}

TEST(Denoise, GreyStoredAsColourIsCleanedAsGrey) {
  const Image grey = NoisyRegions(Regions({64, 64}, 3, 1), 1, 60, 20, 2);
  const auto triple = [](const Image& image) {
    return Fill<float>(image.extent(), 3,
                       [&](int row, int x, int /*channel*/) { return image.Row(row)[x]; });
  };
  EXPECT_LT(RootMeanSquare(Clean(triple(grey)).value().image, triple(Clean(grey).value().image)),
            0.01);
}

TEST(Denoise, LeavesANoiselessImageAlone) {
  const Image flat = NoisyRegions(Regions({40, 40}, 1, 1), 1, 77, 0, 1);
  EXPECT_TRUE(SameBytes(Clean(flat).value().image, flat));
}

// A scene of levels 40, 80 and 120, with `spoil(level, dice)` at each pixel.
template <class Spoil>
Image Spoilt(Spoil spoil) {
  const Labeling truth = Regions({80, 80}, 3, 1);
  Dice dice(3);
  return Fill<float>(truth.extent(), 1, [&](int row, int x, int /*channel*/) {
    return spoil(40.0 * truth.Row(row)[x], dice);
  });
}

Image Unspoilt() {
  return Spoilt([](double level, Dice& /*dice*/) { return level; });
}

TEST(Denoise, FindsAndRemovesEachKindOfNoise) {
  const Image counts = Spoilt([](double level, Dice& dice) { return 4 * dice.Count(level / 4); });
  const Image speckled = Spoilt([](double level, Dice& dice) { return level * dice.Speckle(4); });
  const Image salted = Spoilt([](double level, Dice& dice) {
    return dice.Uniform() < 0.2 ? 255 * dice.Between(0, 1) : level;
  });
  EXPECT_NEAR(Clean(counts, {}, {Noise::kPoisson}).value().noise.gain.value(), 4, 0.5);
  EXPECT_NEAR(Clean(speckled, {}, {Noise::kSpeckle}).value().noise.looks.value(), 4, 0.5);
  for (const auto& [noise, noisy] : {std::pair(Noise::kPoisson, &counts),
                                     {Noise::kSpeckle, &speckled},
                                     {Noise::kImpulse, &salted}}) {
    for (const Prior prior : {Prior::kDct, Prior::kTv, Prior::kHebertLeahy}) {
      const Image result = Clean(*noisy, {.prior = prior}, {noise}).value().image;
      EXPECT_LT(RootMeanSquare(result, Unspoilt()), RootMeanSquare(*noisy, Unspoilt()) / 2);
      EXPECT_NEAR(Mean(result) / Mean(Unspoilt()), 1, 0.03);
    }
  }
}

TEST(Denoise, FillsMissingPixelsWhateverTheyHold) {
  const Image holed =
      Spoilt([](double level, Dice& dice) { return dice.Uniform() < 0.5 ? NAN : level; });
  const Labeling missing = Fill<Label>(holed.extent(), 1, [&](int row, int x, int /*channel*/) {
    return std::isnan(holed.Row(row)[x]);
  });
  for (const Prior prior : {Prior::kDct, Prior::kTv})
    EXPECT_LT(RootMeanSquare(Clean(holed, {.prior = prior}, {}, missing).value().image, Unspoilt()),
              6);
}

TEST(Denoise, AVolumeGainsFromItsNeighbouringSlices) {
  const auto volume = [](Extent extent, double sigma) {
    Dice dice(1);
    const Labeling slice = Regions({32, 32}, 3, 1);
    return Fill<float>(extent, 1, [&](int row, int x, int /*channel*/) {
      return 40 * slice.Row(row % 32)[x] + sigma * dice.Normal();
    });
  };
  for (const Prior prior : {Prior::kDct, Prior::kTv, Prior::kHaar}) {
    const auto error = [&](Extent extent) {
      return RootMeanSquare(Clean(volume(extent, 20), {.prior = prior}).value().image,
                            volume(extent, 0));
    };
    EXPECT_LT(error({32, 32, 12}), 0.85 * error({32, 32 * 12}));
  }
}

TEST(Denoise, TheNonlocalPriorGainsFromRepeats) {
  const auto tiles = [](double sigma) {
    Dice dice(1);
    return Fill<float>({60, 60}, 1, [&](int y, int x, int /*channel*/) {
      return 60 * ((x % 5 * 3 + y % 7 * (x % 5)) % 3) + sigma * dice.Normal();
    });
  };
  const auto clean = [&](Prior prior) {
    return Clean(tiles(20), {.prior = prior, .sigma = 20}).value().image;
  };
  OnEachInstructionSet([&] {
    EXPECT_LT(RootMeanSquare(clean(Prior::kNonlocal), tiles(0)),
              0.8 * RootMeanSquare(clean(Prior::kDct), tiles(0)));
  });
}

TEST(Denoise, NamesABadPixel) {
  Image image({5, 4}, 2);
  image.Row(3, 1)[2] = NAN;
  EXPECT_THAT(Clean(image).status().ToString(), testing::HasSubstr("image: pixel (2, 3) is NaN"));
}

}  // namespace
}  // namespace gibbs

#include "engine/problems/denoise.h"

#include <gmock/gmock.h>

#include <cmath>

#include "engine/problems/noise_level.h"
#include "tests/support/scenes.h"
#include "tests/support/variants.h"

namespace gibbs {
namespace {

absl::StatusOr<RestorationResult> Clean(const Image& noisy, const DenoiseOptions& options = {}) {
  RunControl control;
  return Denoise(noisy, options, control);
}

TEST(NoiseLevel, IsFoundBesideEdgesAndSaturation) {
  const Labeling truth = Regions({200, 200}, 4, 1);
  for (const double sigma : {1.0, 8.0, 30.0}) {
    Image noisy = NoisyRegions(truth, 1, 50, sigma, 2);
    for (int row = 0; row < 90; ++row) std::fill_n(noisy.Row(row), 200, 255);
    EXPECT_NEAR(EstimateNoise(noisy).sigma, sigma, 0.06 * sigma);
  }
  EXPECT_NEAR(EstimateNoise(NoisyRegions(Regions({3, 2000}, 1, 1), 1, 50, 8, 2)).sigma, 8, 0.5);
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
  EXPECT_GT(RootMeanSquare(Clean(weave(20), {.prior = DenoisePrior::kTv}).value().image, weave(0)),
            10);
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

TEST(Denoise, NamesABadPixel) {
  Image image({5, 4}, 2);
  image.Row(3, 1)[2] = NAN;
  EXPECT_THAT(Clean(image).status().ToString(), testing::HasSubstr("image: pixel (2, 3) is NaN"));
}

}  // namespace
}  // namespace gibbs

#include "engine/problems/denoise.h"

#include <gmock/gmock.h>

#include "engine/problems/noise_level.h"
#include "tests/support/scenes.h"
#include "tests/support/variants.h"

namespace gibbs {
namespace {

absl::StatusOr<DenoiseResult> Clean(const Image& noisy, const DenoiseOptions& options = {}) {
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
  const DenoiseResult result = Clean(NoisyRegions(truth, 3, 60, 20, 2)).value();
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

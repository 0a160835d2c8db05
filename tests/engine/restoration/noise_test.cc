#include <gmock/gmock.h>

#include <opencv2/imgproc.hpp>

#include "engine/core/arithmetic.h"
#include "engine/core/opencv_view.h"
#include "engine/problems/denoise.h"
#include "engine/restoration/noise/noise_profile.h"
#include "tests/support/scenes.h"
#include "tests/support/variants.h"

namespace gibbs::restoration {
namespace {

constexpr Extent kSize{224, 224};

// Bands of 10, 50, ... 210, with `spoil(level, row, x)` at each pixel.
template <class Spoil>
Image Bands(Spoil spoil, int channels = 1) {
  return Fill<float>(kSize, channels, [&](int y, int x, int /*channel*/) {
    const int band = (x + y / 3) / 50;
    return spoil(10.0 + 40 * band, y, x);
  });
}

Image Truth(int channels = 1) {
  return Bands([](double level, int /*y*/, int /*x*/) { return level; }, channels);
}

// Of deviation 1.
Image Correlated(double width, int seed, int channels = 1) {
  Image noise = WhiteNoise(kSize, channels, seed);
  for (int channel = 0; channel < channels; ++channel)
    cv::GaussianBlur(AsMat(noise, channel), AsMat(noise, channel), {}, width);
  Scale(noise, std::sqrt(channels * static_cast<double>(kSize.pixels()) / Dot(noise, noise)));
  return noise;
}

DenoiseResult Clean(const Image& noisy, const DenoiseOptions& options = {},
                    const Labeling& missing = {}) {
  RunControl control;
  return Denoise(noisy, missing, options, control).value();
}

TEST(NoiseProfile, FindsCorrelatedNoise) {
  Image noisy = Truth(3);
  BlendInto(Correlated(0.9, 1, 3), {15, 1}, noisy);
  for (const Prior prior : {Prior::kDct, Prior::kNonlocal}) {
    const DenoiseResult result = Clean(noisy, {{.prior = prior}});
    EXPECT_NEAR(result.sigma.value(), 15, 2);
    EXPECT_LT(RootMeanSquare(result.image, Truth(3)), 7.5);
  }
  const DenoiseResult result = Clean(noisy);
  EXPECT_TRUE(SameBytes(
      result.image,
      Clean(noisy, {{.prior = Prior::kDct, .sigma = result.sigma, .lambda = result.lambda}})
          .image));
  EXPECT_TRUE(SameOnAnyThreads([&] { return Clean(noisy).image; }));
  EXPECT_TRUE(SameBytes(Clean(noisy, {.strength = 0}).image, noisy));
  EXPECT_LT(RootMeanSquare(Clean(noisy, {.strength = 0.3}).image, noisy),
            RootMeanSquare(result.image, noisy) / 2);
}

TEST(NoiseProfile, FollowsTheVarianceOfCounts) {
  Dice dice(1);
  const Image noisy = Bands(
      [&](double level, int /*y*/, int /*x*/) { return 100 + 2.5 * dice.Count(level / 2.5); });
  OnEachInstructionSet([&] {
    const NoiseProfile profile = NoiseProfile::Of(noisy);
    for (const float level : {50.0F, 170.0F})
      EXPECT_NEAR(profile.sigma * profile.sigma * profile.gain.At(100 + level) / (2.5 * level), 1,
                  0.15);
  });
  const NoiseModel found = Clean(noisy, {.noise = {Noise::kPoisson}}).noise;
  EXPECT_NEAR(found.gain.value(), 2.5, 0.25);
  EXPECT_NEAR(found.baseline.value(), 100, 4);
}

TEST(NoiseProfile, SeesThroughClipping) {
  Dice dice(1);
  const DenoiseResult result = Clean(Bands([&](double level, int /*y*/, int /*x*/) {
    return std::max(0.0, level + 25 * dice.Normal());
  }));
  EXPECT_NEAR(result.sigma.value(), 25, 1.5);
  // The clipped values there have the mean 15.8.
  EXPECT_NEAR(cv::mean(AsMat(result.image)(cv::Rect(0, 0, 28, 50)))[0], 10, 2);
}

TEST(NoiseProfile, DoesNotTakeTextureForNoise) {
  // Small overlapping pebbles.
  Image pebbles(kSize, 1);
  Dice dice(1);
  for (int count = 0; count < 9000; ++count)
    cv::circle(AsMat(pebbles), {dice.Between(0, 223), dice.Between(0, 223)}, dice.Between(1, 5),
               dice.Between(30, 220), cv::FILLED);
  cv::GaussianBlur(AsMat(pebbles), AsMat(pebbles), {}, 0.7);
  Image noisy = pebbles.Clone();
  BlendInto(WhiteNoise(kSize, 1, 2), {3, 1}, noisy);
  EXPECT_LT(RootMeanSquare(Clean(noisy).image, pebbles), 1.01 * RootMeanSquare(noisy, pebbles));
}

TEST(Speckle, KeepsItsMeanInEveryForm) {
  const std::array parts = {Correlated(0.62, 1), Correlated(0.62, 2)};
  const Image truth = Truth();
  const Image complex = Fill<float>(kSize, 2, [&](int y, int x, int part) {
    return std::sqrt(truth.Row(y)[x] / 2) * parts[part].Row(y)[x];
  });
  const Image intensity = ToIntensity(complex, SpeckleForm::kComplex).value();
  const DenoiseResult result = Clean(intensity, {.noise = {Noise::kSpeckle}});
  EXPECT_NEAR(Mean(result.image) / Mean(truth), 1, 0.02);
  EXPECT_NEAR(result.noise.looks.value(), 1, 0.15);
  EXPECT_LT(RootMeanSquare(result.image, truth), 0.2 * Mean(truth));
  for (const SpeckleForm form :
       {SpeckleForm::kAmplitude, SpeckleForm::kDecibels, SpeckleForm::kComplex}) {
    Image given = intensity.Clone();
    FromIntensity(form, given);
    const bool pairs = form == SpeckleForm::kComplex;
    const Image own =
        Clean(pairs ? complex : given, {.noise = {.kind = Noise::kSpeckle, .speckle_form = form}})
            .image;
    EXPECT_LT(RootMeanSquare(ToIntensity(own, pairs ? SpeckleForm::kAmplitude : form).value(),
                             result.image),
              0.5);
  }
  EXPECT_THAT(ToIntensity(complex, SpeckleForm::kAmplitude).status().ToString(),
              testing::HasSubstr("negative"));
}

TEST(Rician, LosesItsFloor) {
  Dice dice(1);
  const Image noisy = Bands([&](double level, int /*y*/, int /*x*/) {
    return std::hypot(level + 25 * dice.Normal(), 25 * dice.Normal());
  });
  for (const Prior prior : {Prior::kDct, Prior::kTv}) {
    const DenoiseResult result = Clean(noisy, {{.prior = prior}, {Noise::kRician}});
    EXPECT_NEAR(result.sigma.value(), 25, 2);
    // The magnitudes there have the means 32.6 and 56.8.
    EXPECT_NEAR(cv::mean(AsMat(result.image)(cv::Rect(0, 0, 28, 50)))[0], 10, 5);
    EXPECT_NEAR(cv::mean(AsMat(result.image)(cv::Rect(55, 0, 25, 40)))[0], 50, 2.5);
  }
}

}  // namespace
}  // namespace gibbs::restoration

#include <gmock/gmock.h>

#include <opencv2/imgproc.hpp>

#include "engine/core/arithmetic.h"
#include "engine/core/opencv_view.h"
#include "engine/problems/deblur.h"
#include "engine/restoration/blur/kernel_repair.h"
#include "engine/restoration/blur/real_dft.h"
#include "tests/support/scenes.h"
#include "tests/support/variants.h"

namespace gibbs::restoration {
namespace {

constexpr Extent kSize{168, 160};

// A hook, whose centre of mass is in its middle.
Image Shake() {
  Image kernel({15, 15}, 1);
  const std::vector<cv::Point> path = {{2, 3}, {5, 9}, {10, 9}, {12, 4}};
  cv::polylines(AsMat(kernel), path, false, 1);
  Scale(kernel, 1 / cv::sum(AsMat(kernel))[0]);
  return kernel;
}

Image Scene() { return NoisyRegions(Regions(kSize, 5, 1), 1, 36, 0, 1); }

// What a camera with this gamma records of `light`, which is 1 at white.
Image Photographed(const Image& light, const Image& kernel, double gamma, double sigma = 1) {
  cv::Mat flipped;
  cv::flip(AsMat(kernel), flipped, -1);
  cv::Mat_<float> blurred;
  cv::filter2D(AsMat(light), blurred, CV_32F, flipped);
  Dice dice(1);
  return Fill<float>(kSize, 1, [&](int y, int x, int /*channel*/) {
    return std::min(
        255.0, 255 * std::pow(std::max(0.0F, blurred(y, x)), 1 / gamma) + sigma * dice.Normal());
  });
}

Image LightOf(const Image& scene, double gamma) {
  return Fill<float>(kSize, 1, [&](int y, int x, int /*channel*/) {
    return std::pow(scene.Row(y)[x] / 255, gamma);
  });
}

DeblurResult Sharpen(const Image& blurred, Image kernel = {},
                     const RestorationOptions& options = {}) {
  RunControl control;
  return Deblur(blurred, {std::move(kernel)}, options, control).value();
}

TEST(RealDft, AgreesWithOpenCv) {
  for (const Extent size : {Extent{2, 2}, {6, 18}, {72, 32}, {54, 48}}) {
    const Image noise = WhiteNoise(size, 1, 1);
    cv::Mat_<cv::Vec2f> theirs;
    cv::dft(AsMat(noise), theirs, cv::DFT_COMPLEX_OUTPUT);
    OnEachInstructionSet([&] {
      const Plane ours = Dft(AsMat(noise));
      for (int at = 0; at < size.width * ours.cols; ++at) {
        const int u = at % size.width;
        const int v = at / size.width;
        ASSERT_LT(cv::norm(cv::Vec2f(ours(u, v), ours(size.width + u, v)) - theirs(v, u)), 1e-3);
      }
      EXPECT_LT(cv::norm(InverseDft(ours), AsMat(noise), cv::NORM_INF), 1e-5);
    });
  }
}

TEST(BlindDeblur, FindsShakeAndDefocus) {
  Image disc = DiscKernel(4).value();
  ASSERT_TRUE(RepairKernel(disc).ok());
  for (const Image& kernel : {Shake(), std::move(disc)}) {
    const Image blurred = Photographed(LightOf(Scene(), 1), kernel, 1);
    const DeblurResult result = Sharpen(blurred);
    // Up to a shift, which no one can know.
    const cv::Rect inner(8, 8, kSize.width - 16, kSize.height - 16);
    const Image scene = Scene();
    cv::Mat costs;
    cv::matchTemplate(AsMat(result.image), AsMat(scene)(inner), costs, cv::TM_SQDIFF);
    double least = 0;
    cv::minMaxLoc(costs, &least);
    EXPECT_LT(std::sqrt(least), 0.7 * cv::norm(AsMat(blurred)(inner), AsMat(scene)(inner)));
    EXPECT_NEAR(cv::sum(AsMat(result.kernel))[0], 1, 1e-5);
  }
  EXPECT_TRUE(SameOnAnyThreads(
      [&] { return Sharpen(Photographed(LightOf(Scene(), 1), Shake(), 1)).image; }));
}

TEST(BlindDeblur, LeavesSharpAndOddImagesAlone) {
  for (const Extent extent : {kSize, Extent{1, 1}, {40000, 1}, {20, 3000}}) {
    const Image sharp = Fill<float>(
        extent, 1, [](int y, int x, int /*channel*/) { return (x / 13 + y / 17) % 3 * 70; });
    EXPECT_TRUE(SameBytes(Sharpen(sharp).image, sharp));
  }
  RunControl control;
  EXPECT_THAT(Deblur(Image({9, 9, 2}, 1), {}, {}, control).status().ToString(),
              testing::HasSubstr("of a volume cannot be estimated"));
}

TEST(DeblurAtNight, DoesNotRing) {
  Image light = LightOf(Scene(), 2.2);
  for (const cv::Point place : {cv::Point(30, 40), {120, 50}, {70, 120}})
    cv::circle(AsMat(light), place, 3, 20, cv::FILLED);
  const Image sharp =
      Photographed(light, Fill<float>({1, 1}, 1, [](auto... /*place*/) { return 1; }), 2.2, 0);
  const Image blurred = Photographed(light, Shake(), 2.2);
  for (const Prior prior : {Prior::kDct, Prior::kTv}) {
    const DeblurResult result = Sharpen(blurred, Shake(), {.prior = prior});
    EXPECT_EQ(result.gamma, 2.2);
    EXPECT_LT(RootMeanSquare(result.image, sharp), 0.5 * RootMeanSquare(blurred, sharp));
  }
}

TEST(KernelRepair, CentresAKernelAndTakesOffItsBackground) {
  const auto repaired = [](Image kernel) {
    EXPECT_TRUE(RepairKernel(kernel).ok());
    return kernel;
  };
  for (const int side : {16, 21}) {
    const auto bump = [=](int shift, double level) {
      return Fill<float>({side, side}, 1, [=](int y, int x, int /*channel*/) {
        const auto away = [=](int at) { return std::abs((at + shift) % side - side / 2); };
        return level + std::max(0, 4 - away(x) - 2 * away(y));
      });
    };
    EXPECT_LT(RootMeanSquare(repaired(bump(side / 2, 0)), repaired(bump(0, 0))), 1e-8);
    EXPECT_LT(RootMeanSquare(repaired(bump(0, 0.3)), repaired(bump(0, 0))), 1e-7);
    EXPECT_LT(RootMeanSquare(repaired(bump(side / 2, 0.3)), repaired(bump(0, 0))), 1e-7);
  }
  // These fill their arrays by right.
  const auto box = [](int /*y*/, int /*x*/, int /*channel*/) { return 1; };
  const auto cut_bell = [](int y, int x, int /*channel*/) {
    return std::exp(-(std::pow(x - 4, 2) + std::pow(y - 4, 2)) / 12);
  };
  for (const Image& kernel : {Fill<float>({9, 9}, 1, box), Fill<float>({9, 9}, 1, cut_bell),
                              MotionKernel(15, 45).value(), Shake()}) {
    Image scaled = kernel.Clone();
    Scale(scaled, 1 / cv::sum(AsMat(kernel))[0]);
    EXPECT_LT(RootMeanSquare(repaired(kernel.Clone()), scaled), 1e-7);
  }
}

}  // namespace
}  // namespace gibbs::restoration

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <vector>

#include "engine/restoration/frames/sampling.h"
#include "engine/restoration/frames/warped_sampling.h"
#include "engine/tomography/radon.h"
#include "engine/variational/operators/blur.h"
#include "engine/variational/operators/diagonal.h"
#include "engine/variational/operators/differences.h"
#include "engine/variational/operators/direct_blur.h"
#include "engine/variational/operators/fourier.h"
#include "engine/variational/operators/fourier_blur.h"
#include "engine/variational/operators/frames.h"
#include "engine/variational/operators/window.h"
#include "tests/support/scenes.h"
#include "tests/support/variants.h"

namespace gibbs::variational {
namespace {

Image Noise(Space space, int seed) { return WhiteNoise(space.extent, space.channels, seed); }

double Length(const Image& image) { return std::sqrt(Dot(image, image)); }

constexpr std::array kFrames = {FrameKind::kHaar, FrameKind::kDaubechies, FrameKind::kDct,
                                FrameKind::kPca};

std::vector<Operator> EveryOperator(Space space) {
  const auto [extent, channels] = space;
  const Extent kernel{4, 7, std::min(extent.depth, 2)};
  std::vector<Operator> all = {Identity(space),
                               Window(space, {-3, 2, -1}, {extent.width + 9, 4, 2}),
                               GradientOperator(space, {.y = 0.5, .z = 3}),
                               TgvOperator(space, {.y = 2, .z = 0.7}),
                               Blur(Noise({kernel}, 1), space),
                               Blur(Noise({{41, 1}}, 1), space),
                               FourierBlur(Noise({{30, 5}}, 1), space)};
  for (const FrameKind kind : kFrames) {
    const Frame frame = MakeFrame(kind, Noise(space, 2));
    all.insert(all.end(), {FrameAnalysis(frame, space), FrameSynthesis(frame, space)});
  }
  if (extent.depth > 1) return all;
  all.insert(all.end(),
             {Fourier(extent), restoration::Sampling({3, 0.6}, {{0, 0}, {0.5, -0.2}}, space),
              tomography::Radon({{extent.width, extent.width}, channels},
                                {0, 0.3, std::numbers::pi / 4, 1.4, 2.5, -2}, extent.width + 4)});
  Image positions = Noise({extent, 4}, 5);
  Scale(positions, extent.width);
  all.push_back(restoration::WarpedSampling({2, 0.5}, std::move(positions), channels));
  all.push_back(Diagonal(std::make_shared<Image>(Noise(space, 6))));
  if (extent.height == 1) return all;
  std::vector<Image> kernels(6);
  for (int seed = 0; Image & each : kernels) each = Noise({kernel}, ++seed);
  all.push_back(VaryingBlur(kernels, {3, 2}, space));
  return all;
}

TEST(Operators, HaveTheAdjointsThatTheyClaim) {
  for (const Space space : {Space{{1, 1}}, {{37, 13}, 2}, {{243, 3}}, {{6, 5, 4}, 2}}) {
    OnEachInstructionSet([&] {
      for (int index = 0; const Operator& map : EveryOperator(space)) {
        SCOPED_TRACE(testing::Message()
                     << "operator " << index++ << ", width " << space.extent.width);
        const Image u = Noise(map->domain(), 3);
        const Image v = Noise(map->range(), 4);
        Image forward = v.Clone();
        Image backward = u.Clone();
        map->Apply(u, {2, 0.5}, forward);
        map->ApplyAdjoint(v, {2, 0.5}, backward);
        EXPECT_NEAR(Dot(forward, v) - Dot(v, v) / 2, Dot(backward, u) - Dot(u, u) / 2,
                    2e-6 * (Length(forward) * Length(v) + Length(backward) * Length(u)));
      }
    });
  }
}

// Power iteration comes within 1% of the greatest eigenvalue on these sizes.
TEST(Operators, StayWithinTheNormsThatTheyClaim) {
  for (const Space space : {Space{{1, 1}}, {{19, 9}}, {{4, 3, 3}}}) {
    for (int index = 0; const Operator& map : EveryOperator(space)) {
      SCOPED_TRACE(testing::Message()
                   << "operator " << index++ << ", width " << space.extent.width);
      EXPECT_LE(MeasureNormSquared(*map, 100), 1.0001 * map->NormSquared());
    }
  }
  // The gradient's is known: the sum over axes of 4 cos^2(pi / 2n) / spacing^2.
  const auto along = [](int size) {
    return 4 * std::pow(std::cos(std::numbers::pi / (2 * size)), 2);
  };
  EXPECT_NEAR(
      MeasureNormSquared(*GradientOperator({{19, 9}}, {.y = 2}), 100) / (along(19) + along(9) / 4),
      1, 0.01);
}

TEST(Frames, AreParseval) {
  for (const Extent extent : {Extent{21, 14}, {7, 6, 5}}) {
    const Image image = Noise({extent, 2}, 1);
    for (const FrameKind kind : kFrames) {
      const Frame frame = MakeFrame(kind, image);
      const Operator synthesis = FrameSynthesis(frame, Space::Of(image));
      EXPECT_LT(RootMeanSquare((*synthesis)(synthesis->Adjoint(image)), image), 1e-5);
      EXPECT_LT(RootMeanSquare((*synthesis)(FrameCoefficients(frame, image)), image), 1e-5);
    }
  }
}

TEST(Blur, IsTheSameThroughTheDft) {
  Image kernel = Noise({{20, 9}}, 1);
  Transform(kernel, [](float entry) { return entry > -0.5F ? entry : 0; });
  const Space observed{{300, 270}};
  const Image image = Noise({Grown(observed.extent, kernel.extent())}, 2);
  const Image expected = (*FourierBlur(kernel, observed))(image);
  OnEachInstructionSet(
      [&] { EXPECT_LT(RootMeanSquare((*Blur(kernel, observed))(image), expected), 1e-4); });
}

TEST(Blur, IsTheSameAlongEachAxisInTurn) {
  for (const Extent size : {Extent{14, 11}, {6, 5, 7}}) {
    const Image lines = Noise({{14, 3}}, 1);
    Image kernel = Fill<float>(size, 1, [&](int row, int x, int /*channel*/) {
      return lines.Row(0)[x] * lines.Row(1)[row % size.height] * lines.Row(2)[row / size.height];
    });
    const Space observed{{40, 9, 3}, 2};
    const Image image = Noise({Grown(observed.extent, size), 2}, 2);
    EXPECT_FALSE(KernelFactors(kernel).empty());
    EXPECT_LT(
        RootMeanSquare((*Blur(kernel, observed))(image), (*DirectBlur(kernel, observed))(image)),
        1e-4);
    kernel.Row(2)[3] += 0.01F;
    EXPECT_TRUE(KernelFactors(kernel).empty());
  }
}

TEST(Blur, VariesBetweenTheCentresOfItsCells) {
  std::vector<Image> kernels;
  for (const int gain : {1, 5})
    kernels.push_back(Fill<float>({1, 1}, 1, [=](auto... /*place*/) { return gain; }));
  const Image gains = (*VaryingBlur(kernels, {2, 1}, {{8, 1}}))(
      Fill<float>({8, 1}, 1, [](auto... /*place*/) { return 1; }));
  EXPECT_EQ(std::vector(gains.Row(0), gains.Row(0) + 8),
            (std::vector<float>{1, 1, 1.5, 2.5, 3.5, 4.5, 5, 5}));
}

TEST(Fourier, TurnsAWaveIntoOnePeakAtPrimeSizesToo) {
  for (const Extent extent : {Extent{64, 12}, {83, 202}}) {
    const Image wave = Fill<float>(extent, 2, [&](int y, int x, int part) {
      return std::cos(std::numbers::pi *
                      (10.0 * x / extent.width + 6.0 * y / extent.height - part / 2.0));
    });
    const Image peak = Fill<float>(extent, 2, [&](int y, int x, int part) {
      return y == 3 && x == 5 && part == 0 ? std::sqrt(extent.pixels()) : 0;
    });
    EXPECT_LT(RootMeanSquare((*Fourier(extent))(wave), peak), 1e-5);
    EXPECT_LT(RootMeanSquare(Fourier(extent)->Adjoint(peak), wave), 1e-5);
  }
}

TEST(Radon, GivesTheLineIntegralsOfAGaussian) {
  constexpr double kWidth = 4;
  const std::vector<double> angles = {0, 0.5, 1.2, 2.4, 4};
  const Image blob = Fill<float>({64, 64}, 1, [](int y, int x, int /*channel*/) {
    return std::exp(-std::pow(std::hypot(x - 40, y - 27) / kWidth, 2) / 2);
  });
  const Image expected = Fill<float>({71, 5}, 1, [&](int view, int t, int /*channel*/) {
    const double centre = 35 + 8 * std::cos(angles[view]) + 5 * std::sin(angles[view]);
    return kWidth * std::sqrt(2 * std::numbers::pi) *
           std::exp(-std::pow((t - centre) / kWidth, 2) / 2);
  });
  OnEachInstructionSet([&] {
    EXPECT_LT(RootMeanSquare((*tomography::Radon(Space::Of(blob), angles, 71))(blob), expected),
              0.02);
  });
}

TEST(Sampling, TakesTheMeansOfShiftedPixels) {
  const Camera camera{3};
  const Image ramp = Fill<float>(camera.Scene({5, 4}), 1, [&](int y, int x, int /*channel*/) {
    return x + 100 * y - 101 * (3 * camera.Margin() + 1);
  });
  const Image expected = Fill<float>(
      {5, 4}, 1, [](int y, int x, int /*channel*/) { return 3 * (x + 0.4) + 300 * (y - 0.25); });
  EXPECT_LT(
      RootMeanSquare((*restoration::Sampling(camera, {{0.4, -0.25}}, {{5, 4}}))(ramp), expected),
      1e-3);
}

}  // namespace

}  // namespace gibbs::variational

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <complex>
#include <numbers>
#include <vector>

#include "engine/core/opencv_view.h"
#include "engine/problems/deconvolve.h"
#include "engine/problems/mri.h"
#include "engine/problems/tomography.h"
#include "engine/tomography/ct/fan_beam.h"
#include "engine/tomography/ct/fourier_radon.h"
#include "engine/tomography/microscopy/volume_blur.h"
#include "engine/tomography/mri/coils.h"
#include "tests/support/scenes.h"
#include "tests/support/variants.h"

namespace gibbs::tomography {
namespace {

using std::numbers::pi;
using testing::HasSubstr;

Beam EvenBeam(int views, double span, int detectors, double axis, double source = 0) {
  Beam beam{.detectors = detectors, .axis = axis, .source = source};
  for (int view = 0; view < views; ++view) beam.angles.push_back(view * span / views);
  return beam;
}

// The distance of the point (x, y) from a ray, by the geometry of beam.h.
double Distance(const Beam& beam, int view, int detector, double x, double y) {
  const double along = x * std::cos(beam.angles[view]) - y * std::sin(beam.angles[view]);
  const double down = x * std::sin(beam.angles[view]) + y * std::cos(beam.angles[view]);
  const double u = detector - beam.axis;
  if (!beam.is_fan()) return along - u;
  return (along * beam.source - u * (beam.source - down)) / std::hypot(u, beam.source);
}

// Of a disc of radius 15 at (9, -6).
Image DiscViews(const Beam& beam) {
  return Fill<float>({beam.detectors, beam.views()}, 1, [&](int view, int at, int /*channel*/) {
    return 2 * std::sqrt(std::max(0.0, 225 - std::pow(Distance(beam, view, at, 9, -6), 2)));
  });
}

TEST(ScannerOperators, HaveTheAdjointsThatTheyClaimOnAnyThreads) {
  const Image maps = WhiteNoise({23, 18}, 6, 1);
  const Image psf =
      Fill<float>({21, 4, 7}, 1, [](int row, int x, int /*channel*/) { return 1 + row % 3 + x; });
  OnEachInstructionSet([&] {
    const std::vector<variational::Operator> all = {FourierRadon(1, EvenBeam(1, pi, 1, 0)),
                                                    FourierRadon(45, EvenBeam(19, 7, 50, 21.3)),
                                                    FanBeam(32, EvenBeam(9, 7, 37, 17.5, 60)),
                                                    Sense(maps),
                                                    VolumeBlur(psf, {9, 17, 5}),
                                                    VolumeBlur(psf, {40, 3})};
    for (int index = 0; const variational::Operator& map : all) {
      SCOPED_TRACE(index++);
      const Image x = variational::RandomImage(map->domain(), 1);
      const Image y = variational::RandomImage(map->range(), 2);
      const Image forward = (*map)(x);
      EXPECT_NEAR(Dot(forward, y), Dot(x, map->Adjoint(y)),
                  1e-5 * std::sqrt(Dot(forward, forward) * Dot(y, y)));
      EXPECT_TRUE(SameOnAnyThreads([&] { return map->Adjoint((*map)(x)); }));
    }
  });
}

TEST(CoilFourier, IsTheSumThatDefinesIt) {
  for (const Extent size : {Extent{1, 1}, {30, 7}, {8, 46}, {17, 9}}) {
    const Image image = WhiteNoise(size, 2, 3);
    const Image expected = Fill<float>(size, 2, [&](int v, int u, int part) {
      std::complex<double> sum;
      for (int y = 0; y < size.height; ++y) {
        for (int x = 0; x < size.width; ++x) {
          sum += std::complex<double>(image.Row(y, 0)[x], image.Row(y, 1)[x]) *
                 std::polar(1.0, -2 * pi * (1.0 * u * x / size.width + 1.0 * v * y / size.height));
        }
      }
      return (part == 0 ? sum.real() : sum.imag()) / std::sqrt(size.width * size.height);
    });
    OnEachInstructionSet([&] {
      EXPECT_LT(RootMeanSquare((*CoilFourier({size, 2}))(image), expected), 1e-5);
    });
  }
}

TEST(Projectors, GiveTheLineIntegralsOfADisc) {
  const Image disc = Fill<float>({64, 64}, 1, [](int y, int x, int /*channel*/) {
    return std::clamp(15.5 - std::hypot(x - 41, y - 26), 0.0, 1.0);
  });
  const Beam parallel = EvenBeam(23, 2 * pi, 70, 33.4);
  const Beam fan = EvenBeam(23, 2 * pi, 70, 33.4, 80);
  // The greatest integral is 30, and pixels blur the rim.
  EXPECT_LT(RootMeanSquare((*FourierRadon(64, parallel))(disc), DiscViews(parallel)), 0.35);
  EXPECT_LT(RootMeanSquare((*FanBeam(64, fan))(disc), DiscViews(fan)), 0.35);
  EXPECT_GT(RootMeanSquare(DiscViews(parallel), DiscViews(fan)), 1);
}

TEST(VolumeBlur, TurnsAPointIntoTheKernel) {
  const Image psf = Fill<float>(
      {4, 3, 5}, 1, [](int row, int x, int /*channel*/) { return (1 + x + 4 * row) / 1830.0; });
  const variational::Operator blur = VolumeBlur(psf, psf.extent());
  Image point = blur->domain().Zeros();
  point.Row(2 * point.extent().height + 1)[2] = 1;
  EXPECT_LT(RootMeanSquare((*blur)(point), psf), 1e-7);
}

TEST(ReconstructSlice, FindsTheAxisAndRepeatsOnAnyThreads) {
  const Image views = DiscViews(EvenBeam(40, pi, 72, 39.3));
  const auto solve = [&] {
    RunControl control;
    return ReconstructSlice(views, {.scan = {.order = SinogramOrder::kAnglesFirst}}, control)
        .value();
  };
  const TomographyResult result = solve();
  EXPECT_NEAR(result.scan.axis, 39.3, 0.1);
  EXPECT_NEAR(cv::mean(AsMat(result.image)({37, 22, 17, 17}))[0], 1, 0.02);
  EXPECT_TRUE(SameOnAnyThreads([&] { return solve().image; }));
}

TEST(MicroscopePsf, HasAirysFirstDarkRingAndTheAxialZero) {
  const Optics optics{
      .aperture = 0.2, .wavelength = 0.5, .voxel_x = 0.1525, .voxel_y = 0.1525, .voxel_z = 2.475};
  const Image psf = MicroscopePsf(optics, {16, 16, 13}).value();
  ASSERT_EQ(psf.extent(), (Extent{31, 31, 25}));
  const auto at = [&](int z, int x) { return psf.Row((12 + z) * 31 + 15)[15 + x]; };
  EXPECT_NEAR(at(0, 5) / at(0, 0), 0.368, 0.01);  // (2 J1(v) / v)^2 at half the radius.
  EXPECT_LT(at(0, 10) / at(0, 0), 0.002);
  EXPECT_NEAR(at(5, 0) / at(0, 0), 4 / (pi * pi), 0.01);
  EXPECT_LT(at(10, 0) / at(0, 0), 0.002);
}

TEST(Scanners, CheckTheirInputs) {
  RunControl control;
  const auto message = [](const auto& result) { return std::string(result.status().message()); };
  const Image noise = WhiteNoise({20, 20}, 1, 1);
  EXPECT_THAT(message(ReconstructStack({}, {}, control)), HasSubstr("image: it is empty"));
  EXPECT_THAT(
      message(ReconstructStack(WhiteNoise({8, 2, 5}, 1, 1), {}, control, {.flats = noise.Clone()})),
      HasSubstr("flats: it is 20 x 20"));
  EXPECT_THAT(message(ReconstructSlice(noise, {.scan = {.axis = NAN}}, control)),
              HasSubstr("rotation_axis"));
  EXPECT_THAT(message(ReconstructMri(WhiteNoise({20, 20}, 4, 1), {}, {}, control,
                                     WhiteNoise({20, 20}, 2, 1))),
              HasSubstr("maps: they are for 1 coils"));
  EXPECT_THAT(message(Deconvolve(noise, Image({3, 3}, 1), {}, control)),
              HasSubstr("kernel: its sum"));
  EXPECT_THAT(message(Deconvolve({}, noise, {}, control)), HasSubstr("image: it is empty"));
  EXPECT_THAT(message(MicroscopePsf({.aperture = 1.4}, {8, 8})), HasSubstr("aperture"));
}

}  // namespace
}  // namespace gibbs::tomography

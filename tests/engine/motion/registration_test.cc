#include "engine/problems/registration.h"

#include <gmock/gmock.h>

#include <Eigen/Geometry>
#include <array>
#include <cmath>
#include <functional>

#include "engine/core/arithmetic.h"
#include "engine/motion/registration/local_correlation.h"
#include "tests/engine/motion/moved_scenes.h"
#include "tests/support/variants.h"

namespace gibbs::motion {
namespace {

using testing::HasSubstr;

// A sum of waves, known exactly at any point, with a deviation of about 1.
class Waves {
 public:
  explicit Waves(int seed) {
    Dice dice(seed);
    for (Eigen::Vector4d& wave : waves_)
      wave = {0.22 * dice.Normal(), 0.22 * dice.Normal(), 0.22 * dice.Normal(), 7 * dice.Uniform()};
  }

  // Each pixel shows the point that `map` takes it to, through `tone`.
  template <class Tone = std::identity>
  Image Show(Extent extent, const VoxelMap& map = VoxelMap::Identity(), Tone tone = {}) const {
    return Fill<float>(extent, 1, [&](int row, int x, int /*channel*/) {
      const Eigen::Vector4d point =
          map * Eigen::Vector4i(x, row % extent.height, row / extent.height, 1).cast<double>();
      double sum = 0;
      for (const Eigen::Vector4d& wave : waves_) sum += std::sin(wave.dot(point)) / 4;
      return tone(sum);
    });
  }

 private:
  std::array<Eigen::Vector4d, 32> waves_;
};

// As another sensor might see it: no global gain, even a negative one, fits.
double Folded(double value) { return std::abs(value - 0.2); }

VoxelMap Turn(double angle, double zoom, const Eigen::Vector3d& shift,
              const Eigen::Vector3d& axis = Eigen::Vector3d::UnitZ()) {
  return (Eigen::Translation3d(shift) * Eigen::AngleAxisd(angle, axis.normalized()) *
          Eigen::Scaling(zoom, zoom, 1.0))
      .matrix();
}

absl::StatusOr<Registration> Align(const Image& fixed, const Image& moving,
                                   const RegistrationOptions& options) {
  RunControl control;
  return Register(fixed, moving, options, control);
}

// In pixels along an axis.
double Error(const Registration& found, const VoxelMap& truth) {
  return RootMeanSquare(found.flow, FlowOfMap(truth, found.flow.extent()).value());
}

TEST(CorrelateLocally, PullsAsTheEnergyFalls) {
  constexpr double kStep = 0.02;
  const Waves waves(1);
  for (const Extent extent : {Extent{45, 30}, Extent{21, 14, 13}}) {
    const Image fixed = waves.Show(extent, Turn(0, 1, {0.9, -0.5, 0}));
    const Image all = Constant(extent, {1});
    for (const bool like : {true, false}) {
      OnEachInstructionSet([&] {
        const auto at = [&](double x) {
          return CorrelateLocally(fixed, waves.Show(extent, Turn(0, 1, {x, 0, 0})), all, like);
        };
        double pull = 0;
        for (const BlockTerm& term : at(0).terms) pull += term.pull.x();
        EXPECT_NEAR((at(-kStep).energy - at(kStep).energy) / (2 * kStep) / pull, 1, 0.04);
      });
    }
  }
}

TEST(Register, AlignsAnotherSensorAtAnyRotationAndSomeZoom) {
  constexpr Extent kSize{150, 130};
  const Waves waves(1);
  const Image moving = waves.Show(kSize, VoxelMap::Identity(), Folded);
  for (const VoxelMap& truth : {Turn(0.05, 1.15, {-3, -18, 0}), Turn(2.2, 1, {170, 45, 0})})
    EXPECT_LT(
        Error(Align(waves.Show(kSize, truth), moving, {MotionModel::kSimilarity}).value(), truth),
        0.1);
}

TEST(Register, IsRightOnEachInstructionSetAndTheSameOnAnyThreads) {
  constexpr Extent kSize{140, 110};
  const VoxelMap truth = Turn(0.04, 1, {7.3, -9.6, 0});
  const Image fixed = Waves(1).Show(kSize, truth);
  const Image moving = Waves(1).Show(kSize);
  for (const MotionModel model :
       {MotionModel::kRigid, MotionModel::kProjective, MotionModel::kSpline}) {
    OnEachInstructionSet(
        [&] { EXPECT_LT(Error(Align(fixed, moving, {model}).value(), truth), 0.03); });
    EXPECT_TRUE(SameOnAnyThreads([&] { return Align(fixed, moving, {model}).value().flow; }));
    CheckTrace([&](RunControl& control) {
      return Register(fixed, moving, {model}, control).value().flow;
    });
  }
}

TEST(Register, FollowsTheSceneAndNotItsSurroundVignetteOrHotPixel) {
  constexpr Extent kSize{160, 160};
  const VoxelMap truth = Turn(0, 1, {12, -7, 0});
  const auto through_lens = [&](const Image& scene) {
    return Fill<float>(kSize, 1, [&](int y, int x, int /*channel*/) {
      const double radius = std::hypot(x - 80, y - 80);
      return x == 70 && y == 60 ? 1e7
             : radius > 70      ? 0
                                : (170 + 4 * scene.Row(y)[x]) * (1 - radius * radius / 2e4);
    });
  };
  EXPECT_LT(Error(Align(through_lens(Waves(1).Show(kSize, truth)),
                        through_lens(Waves(1).Show(kSize)), {MotionModel::kTranslation})
                      .value(),
                  truth),
            0.25);
}

TEST(Register, AMaskChoosesBetweenTwoMotions) {
  constexpr Extent kSize{160, 100};
  const VoxelMap truth = Turn(0, 1, {5, 3, 0});
  const Image moving = Waves(1).Show(kSize);
  const Image moved = Waves(1).Show(kSize, truth);
  const Image mask =
      Fill<float>(kSize, 1, [](int /*y*/, int x, int /*channel*/) { return x < 50; });
  const Image fixed = Fill<float>(
      kSize, 1, [&](int y, int x, int /*channel*/) { return (x < 50 ? moved : moving).Row(y)[x]; });
  EXPECT_LT(Error(Align(fixed, moving, {MotionModel::kTranslation}).value(), VoxelMap::Identity()),
            0.05);
  EXPECT_LT(
      Error(Align(fixed, moving, {.model = MotionModel::kTranslation, .fixed_mask = &mask}).value(),
            truth),
      0.05);
}

TEST(Register, JudgesBySignificance) {
  constexpr Extent kSize{200, 200};
  const auto noisy = [&](int scene, const VoxelMap& map, int seed) {
    Image image = ApplyFlow(GaussianSmoothed(WhiteNoise(kSize, 1, 10 + scene), 1.5),
                            FlowOfMap(map, kSize).value())
                      .value()
                      .image;
    BlendInto(WhiteNoise(kSize, 1, seed), {0.5, 1}, image);
    return image;
  };
  const VoxelMap truth = Turn(0, 1, {21, -13, 0});
  const Image moving = noisy(1, VoxelMap::Identity(), 1);
  const Registration found = Align(noisy(1, truth, 2), moving, {MotionModel::kTranslation}).value();
  EXPECT_LT(found.alignment.agreement.correlation, 0.3);
  EXPECT_LT(Error(found, truth), 0.3);
  EXPECT_THAT(Align(noisy(2, truth, 2), moving, {MotionModel::kRigid}).status().message(),
              HasSubstr("chance"));
  EXPECT_THAT(Align(Waves(1).Show(kSize, Turn(0.6, 1, {70, -40, 0})), Waves(1).Show(kSize),
                    {MotionModel::kTranslation})
                  .status()
                  .message(),
              HasSubstr("under the model rigid"));
}

TEST(Register, AlignsVolumesInPhysicalCoordinates) {
  const Waves waves(1);
  const VoxelMap motion = Turn(0.08, 1, {3, -2.5, 1.5}, {1, 2, 3});
  RegistrationOptions options{
      .fixed_to_world = Turn(0, 1, {4, 4, 4}) * Eigen::Vector4d(1, 1, 2, 1).asDiagonal(),
      .moving_to_world = Turn(0, 1, {62, 0, 0}) * Eigen::Vector4d(-1.2, 1.2, 1, 1).asDiagonal()};
  const Image fixed = waves.Show({50, 48, 25}, motion * options.fixed_to_world);
  const Image folded = waves.Show({52, 50, 60}, options.moving_to_world, Folded);
  const Image inverted = waves.Show({52, 50, 60}, options.moving_to_world, std::negate());
  const VoxelMap truth = options.moving_to_world.inverse() * motion * options.fixed_to_world;
  EXPECT_LT(Error(Align(fixed, inverted, options).value(), truth), 0.05);
  options.model = MotionModel::kRigid;
  EXPECT_LT(Error(Align(fixed, folded, options).value(), truth), 0.05);
}

TEST(Register, BendsAVolume) {
  constexpr Extent kSize{48, 44, 40};
  const Image moving = Waves(1).Show(kSize);
  const Image bend = Fill<float>(kSize, 3, [&](int row, int x, int axis) {
    return std::sin(Eigen::Vector3i(row / kSize.height, x, row % kSize.height)[axis] / 10.0);
  });
  const Image fixed = ApplyFlow(moving, bend).value().image;
  EXPECT_LT(
      RootMeanSquare(Align(fixed, moving, {.model = MotionModel::kSpline, .cells = 4}).value().flow,
                     bend),
      0.1);
}

TEST(ApplyFlow, InterpolatesAVolumeLinearlyOrTakesTheNearest) {
  constexpr Extent kSize{19, 4, 5};
  const auto ramp = [&](double dx, double dy, double dz) {
    return Fill<float>(kSize, 2, [&](int row, int x, int channel) {
      return channel + std::min(x + dx, 18.0) + 20 * std::max(row % 4 + dy, 0.0) +
             100 * std::min(std::floor(row / 4.0) + dz, 4.0);
    });
  };
  const Image flow = Constant(kSize, {0.7, -0.25, 1.4});
  OnEachInstructionSet([&] {
    EXPECT_LT(RootMeanSquare(ApplyFlow(ramp(0, 0, 0), flow).value().image, ramp(0.7, -0.25, 1.4)),
              1e-3);
    const Resampled nearest = ApplyFlow(ramp(0, 0, 0), flow, Interpolation::kNearest).value();
    EXPECT_TRUE(SameBytes(nearest.image, ramp(1, 0, 1)));
    EXPECT_EQ(Dot(nearest.inside, nearest.inside), 18 * 4 * 4);
  });
}

TEST(Register, ChecksItsInputs) {
  const Image image = WhiteNoise({20, 10}, 1, 1);
  const Image volume = WhiteNoise({20, 10, 4}, 1, 1);
  const Image blank({20, 10}, 1);
  for (const absl::Status& status :
       {Align(image, {}, {}).status(), Align(image, volume, {}).status(),
        Align(image, Constant({9, 9}, {NAN}), {}).status(),
        Align(image, image, {.fixed_mask = &volume}).status(),
        Align(image, image, {.moving_mask = &blank}).status(),
        Align(volume, volume, {MotionModel::kProjective}).status(),
        Align(volume, volume, {.fixed_to_world = VoxelMap::Zero()}).status(),
        ApplyFlow(image, image).status(), ApplyFlow(volume, Image({20, 10}, 3)).status(),
        FlowOfMap(VoxelMap::Zero(), {3, 3}).status()})
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << status;
}

}  // namespace
}  // namespace gibbs::motion

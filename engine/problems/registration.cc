#include "engine/problems/registration.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "engine/core/arithmetic.h"
#include "engine/core/checks.h"
#include "engine/core/magnitude.h"
#include "engine/motion/first_guesses.h"
#include "engine/motion/pyramid.h"
#include "engine/motion/registration/global_motion.h"
#include "engine/motion/registration/map_search.h"
#include "engine/motion/registration/shift_search.h"
#include "engine/motion/registration/spline.h"

namespace gibbs {
namespace {

// A level ends after a step so short.
constexpr double kRoughPixels = 0.02;
constexpr double kFinePixels = 0.01;

// A spline can bend chance agreement up, but not to this.
constexpr double kBentCorrelation = 0.7;

// Resampling counts samples in 32 bits.
absl::Status CheckResamplable(absl::string_view field, const Image& image) {
  GIBBS_RETURN_IF_ERROR(CheckNotEmpty(field, image));
  GIBBS_REQUIRE(Image::Bytes(image.extent(), image.channels()) / sizeof(float) < INT32_MAX, field,
                ": it has more than 2^31 samples");
  return absl::OkStatus();
}

absl::Status CheckSubject(absl::string_view field, absl::string_view mask_field,
                          const motion::Subject& subject) {
  GIBBS_RETURN_IF_ERROR(CheckResamplable(field, subject.image));
  GIBBS_RETURN_IF_ERROR(CheckIntensities(field, subject.image).status());
  GIBBS_RETURN_IF_ERROR(CheckMask(mask_field, subject.known, subject.image.extent()));
  GIBBS_REQUIRE(subject.known.empty() || RangeOf(subject.known).greatest > 0, mask_field,
                ": it leaves no pixel to compare");
  const VoxelMap& to_world = subject.to_world;
  const Eigen::Vector3d voxel = motion::VoxelSize(to_world);
  GIBBS_REQUIRE(to_world.allFinite() && to_world.row(3) == Eigen::RowVector4d::UnitW() &&
                    std::abs(to_world.determinant()) > 1e-3 * voxel.prod() &&
                    voxel.maxCoeff() <= 1e3 * voxel.minCoeff(),
                field, ": its voxels' axes are degenerate");
  GIBBS_REQUIRE(subject.image.extent().depth > 1 || to_world.isIdentity(), field,
                ": only a volume takes a placement");
  return absl::OkStatus();
}

// The simplest richer model that fits clearly better, if there is one.
std::optional<absl::string_view> BetterModel(const motion::Scene& scene, MotionModel model,
                                             const motion::Verdict& own) {
  constexpr double kClearly = 2.5;  // Times the significance.
  constexpr std::array<std::pair<MotionModel, absl::string_view>, 5> kLadder = {
      {{MotionModel::kTranslation, "translation"},
       {MotionModel::kRigid, "rigid"},
       {MotionModel::kSimilarity, "similarity"},
       {MotionModel::kAffine, "affine"},
       {MotionModel::kProjective, "projective"}}};
  const bool volume = scene.levels[0].fixed.grey.extent().depth > 1;
  const auto* const end = kLadder.end() - (volume ? 1 : 0);
  const auto* const next =
      std::ranges::find(kLadder, model, [](const auto& rung) { return rung.first; }) + 1;
  if (next >= end) return std::nullopt;
  const auto judge = [&](MotionModel richer) {
    RunControl quiet;
    return motion::SearchMap(scene, richer, quiet).verdict;
  };
  const motion::Verdict richest = judge(end[-1].first);
  if (!richest.IsConvincing() ||
      (own.IsConvincing() && richest.significance < kClearly * own.significance))
    return std::nullopt;
  return std::find_if(next, end - 1,
                      [&](const auto& rung) {
                        const motion::Verdict verdict = judge(rung.first);
                        return verdict.IsConvincing() && verdict.merit > 0.8 * richest.merit;
                      })
      ->second;
}

absl::Status CheckVerdict(const motion::Scene& scene, MotionModel model,
                          const motion::Verdict& verdict) {
  if (!verdict.IsBeyondDoubt() && model != MotionModel::kSpline) {
    const std::optional<absl::string_view> better = BetterModel(scene, model, verdict);
    GIBBS_REQUIRE(
        !better,
        "model: the images have too little in common under it, but they match under the model ",
        *better);
  }
  GIBBS_REQUIRE(
      verdict.IsConvincing(),
      "moving: it has too little in common with fixed: the best match has a significance of ",
      std::round(10 * verdict.significance) / 10, " over ",
      std::round(100 * verdict.agreement.overlap),
      "% of the smaller image, which chance could give");
  return absl::OkStatus();
}

}  // namespace

absl::Status RegistrationOptions::Validate() const {
  GIBBS_REQUIRE(!cells || model == MotionModel::kSpline, "cells: it applies to the model spline");
  GIBBS_REQUIRE(Cells() >= 1 && Cells() <= motion::kMaxSplineCells, "cells: ", Cells(),
                " is not from 1 to ", motion::kMaxSplineCells);
  return absl::OkStatus();
}

absl::Status RegistrationOptions::Validate(Extent fixed, Extent moving) const {
  const bool volume = fixed.depth > 1;
  GIBBS_REQUIRE(volume == (moving.depth > 1), "moving: it is ", volume ? "an image" : "a volume",
                ", but fixed is not");
  GIBBS_REQUIRE(!volume || model != MotionModel::kProjective,
                "model: projective applies to images, not volumes");
  return Validate();
}

absl::StatusOr<Registration> Register(const Image& fixed, const Image& moving,
                                      const RegistrationOptions& options, RunControl& control) {
  const Image none;
  const motion::Subject target{fixed, options.fixed_mask != nullptr ? *options.fixed_mask : none,
                               options.fixed_to_world};
  const motion::Subject source{moving, options.moving_mask != nullptr ? *options.moving_mask : none,
                               options.moving_to_world};
  GIBBS_RETURN_IF_ERROR(CheckSubject("fixed", "mask", target));
  GIBBS_RETURN_IF_ERROR(CheckSubject("moving", "moving_mask", source));
  const Extent extent = fixed.extent();
  const bool volume = extent.depth > 1;
  GIBBS_RETURN_IF_ERROR(options.Validate(extent, moving.extent()));

  const motion::Scene scene{motion::RegistrationLevels(target, source), target.to_world,
                            source.to_world};
  const std::vector<motion::Level>& levels = scene.levels;
  const bool blank = Dot(levels[0].fixed.grey, levels[0].fixed.grey) +
                         Dot(levels[0].moving.grey, levels[0].moving.grey) ==
                     0;
  const bool spline = options.model == MotionModel::kSpline;
  const MotionModel global = spline ? MotionModel::kAffine : options.model;
  motion::FoundMap found;
  {
    const JobShare share(control, spline ? 0.1 : 0.5);
    found = motion::SearchMap(scene, global, control);
  }
  const int judged = found.level;
  // If only a coarser level was convincing, the finer ones hold little but noise.
  const int finest = judged > scene.JudgedLevel() ? judged - 1 : 0;
  Registration result;
  const auto descend = [&](motion::Deformation& deformation, int index, const std::string& name) {
    const JobShare share(control, motion::LevelShare(index - finest));
    result.summary =
        motion::Descend(levels[index],
                        {.like_sensors = found.verdict.like_sensors,
                         .most_steps = spline ? 10 : 6,
                         .tolerance = index > finest || spline ? kRoughPixels : kFinePixels},
                        deformation, name + std::to_string(index), control);
  };
  if (spline) {
    motion::SplineMotion bent(found.map, target.to_world, extent, options.Cells());
    const auto at = [&](int index) {
      return [&, index](int row, Image& positions) { bent.Move(levels[index], row, positions); };
    };
    for (int index = static_cast<int>(levels.size()) - 1;
         index >= finest && !control.Interruption(); --index) {
      if (index == finest || bent.Suits(levels[index])) descend(bent, index, "spline ");
    }

    const motion::Verdict verdict = motion::Judge(levels[judged], at(judged), options.model);
    if (found.verdict.IsConvincing() || verdict.agreement.correlation > kBentCorrelation)
      found.verdict = verdict;
    result.flow = motion::Displacements(extent, at(0));
  }
  if (!blank) GIBBS_RETURN_IF_ERROR(CheckVerdict(scene, options.model, found.verdict));
  if (!spline) {
    for (int index = std::max(0, judged - 1); index >= finest && !control.Interruption(); --index) {
      motion::GlobalMotion motion(global, found.map, target.to_world, extent);
      descend(motion, index, "level ");
      found.map = motion.map();
    }
    GIBBS_ASSIGN_OR_RETURN(result.flow, FlowOfMap(found.map, extent));
  }
  result.summary.stop_reason = control.Interruption().value_or(result.summary.stop_reason);
  result.map = found.map / std::max(1e-12, std::abs(found.map(3, 3)));
  result.significance = found.verdict.significance;
  result.alignment = {.map = volume ? Homography::Identity() : motion::AsHomography(result.map),
                      .agreement = found.verdict.agreement,
                      .iterations = control.iterations()};
  return result;
}

absl::StatusOr<Image> FlowOfMap(const VoxelMap& map, Extent fixed) {
  GIBBS_REQUIRE(std::min({fixed.width, fixed.height, fixed.depth}) > 0, "fixed: it is empty");
  GIBBS_REQUIRE((map.array().abs() < 1e9).all() && map.determinant() != 0,
                "matrix: it must be invertible, with entries below 1e9");
  return motion::Displacements(
      fixed, [&](int /*row*/, Image& positions) { motion::MapPositions(map, positions); });
}

absl::StatusOr<Resampled> ApplyFlow(const Image& moving, const Image& flow,
                                    Interpolation interpolation) {
  GIBBS_RETURN_IF_ERROR(CheckResamplable("moving", moving));
  GIBBS_RETURN_IF_ERROR(CheckNotEmpty("transform", flow));
  const int dimensions = motion::Dimensions(moving.extent());
  GIBBS_REQUIRE(flow.channels() == dimensions && motion::Dimensions(flow.extent()) == dimensions,
                "transform: moving has ", dimensions,
                " dimensions, so it needs as many, and as many channels");
  GIBBS_RETURN_IF_ERROR(CheckIntensities("transform", flow).status());
  Resampled result;
  result.image = motion::Resampler(moving, interpolation == Interpolation::kNearest)
                     .Warp(flow, &result.inside);
  return result;
}

double RegisterBytes(Extent fixed, Extent moving, const RegistrationOptions& options) {
  const bool volume = fixed.depth > 1;
  // The pyramids with their masks, and the copies that are sampled. An image that cannot be halved
  // is judged at its full size.
  const double pyramids =
      Image::Bytes(fixed, volume ? 13 : 7) + motion::Interpolator::Bytes(moving, 7) * moving.depth;
  const double search = volume ? 0
                               : std::max(motion::GuessBytes(fixed, moving),
                                          motion::SearchShiftsBytes(fixed, moving));
  return pyramids + search + motion::CorrelateLocallyBytes(fixed) +
         (options.model == MotionModel::kSpline
              ? motion::SplineMotion::Bytes(fixed, options.Cells())
              : 0);
}

}  // namespace gibbs

#include "engine/problems/registration.h"

#include <array>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include "engine/core/arithmetic.h"
#include "engine/core/checks.h"
#include "engine/core/magnitude.h"
#include "engine/motion/spline.h"

namespace gibbs {
namespace {

Image FlowOf(const Homography& map, Extent extent) {
  Image flow(extent, 2);
  ForEachRow(extent, 4, [&](int row) {
    float* us = flow.Row(row, 0);
    float* vs = flow.Row(row, 1);
    motion::MapRow(map, row, extent.width, us, vs);
    for (int x = 0; x < extent.width; ++x) {
      us[x] -= static_cast<float>(x);
      vs[x] -= static_cast<float>(row);
    }
  });
  return flow;
}

}  // namespace

absl::Status RegistrationOptions::Validate() const {
  GIBBS_REQUIRE(!cells || model == MotionModel::kSpline, "cells: it applies to the model spline");
  GIBBS_REQUIRE(Cells() >= 1 && Cells() <= motion::kMaxSplineCells, "cells: ", Cells(),
                " is not from 1 to ", motion::kMaxSplineCells);
  return absl::OkStatus();
}

absl::StatusOr<Registration> Register(const Image& fixed, const Image& moving,
                                      const RegistrationOptions& options, RunControl& control) {
  GIBBS_RETURN_IF_ERROR(options.Validate());
  GIBBS_RETURN_IF_ERROR(CheckFlat("fixed", fixed));
  GIBBS_RETURN_IF_ERROR(CheckFlat("moving", moving));
  GIBBS_RETURN_IF_ERROR(CheckIntensities("fixed", fixed).status());
  GIBBS_RETURN_IF_ERROR(CheckIntensities("moving", moving).status());
  std::array<std::vector<Image>, 2> pyramids;
  ParallelFor(2, [&](int index) {
    pyramids[index] = motion::AlignmentPyramid(index == 0 ? fixed : moving);
  });
  const auto& [fixeds, movings] = pyramids;
  Registration result;
  Alignment& alignment = result.alignment;
  const auto report = [&](const char* stage) {
    control.AddIterations(alignment.iterations - control.iterations());
    result.summary = {{alignment.misfit}, control.Interruption().value_or(StopReason::kStalled)};
    Stage(control, stage).Report(1, result.summary.measurement, [&] {
      return Thumbnail(result.flow, std::identity());
    });
  };
  const bool blank = Dot(fixeds[0], fixeds[0]) + Dot(movings[0], movings[0]) == 0;
  const bool spline = options.model == MotionModel::kSpline;
  if (!blank)
    alignment =
        motion::Align(fixeds, movings, spline ? MotionModel::kAffine : options.model, control);
  result.flow = FlowOf(alignment.map, fixed.extent());
  report("alignment");
  if (blank) return result;
  if (spline) {
    motion::SplineFit fit = motion::FitSpline(fixeds, movings, alignment, options.Cells(), control);
    result.flow = std::move(fit.flow);
    alignment = fit.alignment;
    report("spline");
  }
  const Agreement& agreement = alignment.agreement;
  GIBBS_REQUIRE(agreement.IsConvincing(),
                "moving: it has too little in common with fixed under this model: at best their "
                "gradients correlate by ",
                std::round(100 * agreement.correlation) / 100, " over ",
                std::round(100 * agreement.overlap), "% of the smaller image");
  return result;
}

double RegisterBytes(Extent fixed, Extent moving, const RegistrationOptions& options) {
  return motion::AlignBytes(fixed, moving) + Image::Bytes(fixed, 2) +
         (options.model == MotionModel::kSpline ? motion::SplineBytes(fixed, options.Cells()) : 0);
}

}  // namespace gibbs

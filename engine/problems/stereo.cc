#include "engine/problems/stereo.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "engine/core/arithmetic.h"
#include "engine/core/statistics.h"
#include "engine/motion/weighted_median.h"
#include "engine/stereo/birchfield_tomasi.h"
#include "engine/stereo/occlusions.h"
#include "engine/stereo/pair_matching.h"
#include "engine/stereo/slanted_planes.h"
#include "engine/stereo/surfaces.h"

namespace gibbs {
namespace {

// Fitted on the driving, indoor and Middlebury pairs.
constexpr int kSpecklePixels = 15;
// In the median, a pixel that was not valid weighs so much, by how it was filled.
constexpr float kPlaneTrust = 0.4F;
constexpr float kFillTrust = 0.1F;
constexpr motion::MedianWindow kMedian{
    .radius = 6, .sparsity = 5, .spatial_deviation = 6, .colour_deviation = 6};
constexpr motion::MedianWindow kQuickMedian{
    .radius = 4, .sparsity = 5, .spatial_deviation = 9, .colour_deviation = 8};

// `unit` is the cost of a typical mismatch.
DisparityPrior ChoosePrior(const StereoOptions& options, double unit, double linear_limit) {
  const bool lifting = options.solver.solver == MrfSolver::kLifting;
  const StereoPrior prior = options.prior.value_or(StereoPrior::kLinear);
  if (prior == StereoPrior::kPotts) return {options.lambda.value_or(2 * unit), 1, 1};
  if (prior == StereoPrior::kQuadratic)
    return {options.lambda.value_or(unit), 2, options.truncation.value_or(7)};
  return {options.lambda.value_or(unit), 1,
          options.truncation.value_or(lifting ? kMaxLabels : linear_limit)};
}

stereo::MatchOptions RobustOptions(const StereoOptions& options) {
  stereo::MatchOptions match{options.range.value_or(DisparityRange{}), ChoosePrior(options, 3, 4),
                             options.solver};
  if (options.solver_given) return match;
  if (!options.lambda && !options.prior && !options.truncation &&
      (options.solver.effort == Effort::kFast || options.ChooseModel() == StereoModel::kPlanes))
    match.prior.weight = 0;
  match.solver.solver = MrfSolver::kTrws;
  match.solver.max_iterations =
      options.solver.max_iterations.value_or(ByEffort(options.solver.effort, 1, 2, 4));
  return match;
}

absl::StatusOr<StereoResult> MatchClassic(const Image& left, const Image& right,
                                          const StereoOptions& options, RunControl& control) {
  GIBBS_RETURN_IF_ERROR(motion::CheckPair(left, right, "left", "right"));
  GIBBS_REQUIRE(left.channels() == right.channels(), "right: it has ", right.channels(),
                " channels, but left has ", left.channels());
  const ValueRange values = UsualRange(left);
  const double level =
      (double{values.greatest} - values.least) / 255;  // One of 255 over the image's range.
  const int power = options.cost_power.value_or(options.prior == StereoPrior::kQuadratic ? 2 : 1);
  const double unit = left.channels() * std::pow(level, power) * (power == 1 ? 1 : 5);
  const stereo::ClassicCosts costs{power,
                                   options.cost_limit.value_or(std::min(kMaxIntensity, 16 * unit)),
                                   options.contrast.value_or(8 * level),
                                   options.contrast_boost.value_or(2), options.whole_numbers};
  StereoResult result{.range = *options.range, .prior = ChoosePrior(options, 3 * unit, 2)};
  GIBBS_ASSIGN_OR_RETURN(
      const Model model,
      Model::Create({.unary = Costs(stereo::BirchfieldTomasi(left, right, result.range, costs)),
                     .pairwise = stereo::PriorMatrix(result.prior, result.range.count()),
                     .weights = Costs(stereo::ContrastWeights(left, costs))}));
  GIBBS_ASSIGN_OR_RETURN(MrfResult solved, SolveMrf(model, options.solver, {}, control));
  result.disparity = Image(left.extent(), 1);
  ForEachRow(left.extent(), 1, [&](int row) {
    std::transform(solved.labeling.Row(row), solved.labeling.Row(row) + left.width(),
                   result.disparity.Row(row),
                   [&](Label label) { return result.range.least + label; });
  });
  result.confidence = std::move(solved.confidence);
  result.solvers = solved.solvers;
  result.summary = solved.summary;
  return result;
}

// Replaces what is not valid by planes, which it returns.
stereo::Surfaces FillWithPlanes(const Image& picture, const stereo::MatchOptions& settings,
                                stereo::ViewMatch& view, RunControl& control) {
  stereo::RemoveSpeckles(view.disparity, kSpecklePixels, view.valid);
  stereo::Surfaces surfaces = stereo::FitSurfaces(picture, view, settings.solver, control);
  stereo::FillFromSurfaces(surfaces, settings.range, view);
  return surfaces;
}

// Lets each pixel of both views choose a plane, and checks them against each other anew.
absl::StatusOr<SolveSummary> RefinePlanes(const motion::PicturePair& pair,
                                          const stereo::MatchOptions& settings,
                                          const stereo::Surfaces& surfaces,
                                          stereo::AlignedMatch& aligned, RunControl& control) {
  constexpr float kRefinedDistinctness = 0.04F;  // What agrees after this is not ambiguous.
  auto& [left, right] = aligned.match.views;
  RunControl quiet = control.Quiet();
  const stereo::Surfaces others = FillWithPlanes(pair.second, settings, right, quiet);
  const uint64_t seed = settings.solver.seed;
  {
    const JobShare share(control, 0.5);
    GIBBS_RETURN_IF_ERROR(stereo::FitSlantedPlanes({aligned.views[1], aligned.views[0], 1},
                                                   settings.range, seed, others, right.disparity,
                                                   control)
                              .status());
  }
  GIBBS_ASSIGN_OR_RETURN(
      const SolveSummary summary,
      stereo::FitSlantedPlanes({aligned.views[0], aligned.views[1], -1}, settings.range, seed,
                               surfaces, left.disparity, control));
  left.valid = stereo::CheckLeftRight(left.disparity, right.disparity, -1);
  Transform(left.distinctness, [](float own) { return std::max(own, +kRefinedDistinctness); });
  // Once interrupted, the fit would keep its rough start.
  control.Interruption() ? stereo::FillFromBehind(left.valid, left.disparity)
                         : void(FillWithPlanes(pair.first, settings, left, quiet));
  return summary;
}

absl::StatusOr<StereoResult> MatchRobustly(const Image& left, const Image& right,
                                           const StereoOptions& options, RunControl& control) {
  const Effort effort = options.solver.effort;
  const bool planes = options.ChooseModel() == StereoModel::kPlanes;
  const bool refine = planes && effort == Effort::kBest;
  stereo::MatchOptions settings = RobustOptions(options);
  settings.solver.confidence |= planes;
  settings.left_only = effort == Effort::kFast && stereo::IsLarge(left.extent(), settings.range);
  GIBBS_ASSIGN_OR_RETURN(const motion::PicturePair pair,
                         settings.left_only ? motion::CommonGreyScale(left, right, "left", "right")
                                            : motion::CommonScale(left, right, "left", "right"));
  std::optional<JobShare> share(std::in_place, control, refine ? 0.02 : planes ? 0.6 : 1);
  GIBBS_ASSIGN_OR_RETURN(stereo::AlignedMatch aligned,
                         stereo::MatchPair(pair, settings, options.misalignment, control));
  share.emplace(control, refine ? 0.03 : 1);
  stereo::ViewMatch& view = aligned.match.views[0];
  StereoResult result{.range = settings.range,
                      .prior = settings.prior,
                      .solvers = aligned.match.solvers,
                      .summary = aligned.match.summary,
                      .misalignment = aligned.misalignment};
  if (planes) {
    const stereo::Surfaces surfaces = FillWithPlanes(pair.first, settings, view, control);
    result.summary = surfaces.fit.summary;
    share.reset();
    if (refine && !control.Interruption()) {
      GIBBS_ASSIGN_OR_RETURN(result.summary,
                             RefinePlanes(pair, settings, surfaces, aligned, control));
    }
  } else {
    stereo::FillFromBehind(view.valid, view.disparity);
  }
  Image& trust = view.valid;
  if (options.solver.confidence) {
    result.confidence = std::move(view.distinctness);
    for (int row = 0; row < trust.rows(); ++row)
      std::transform(trust.Row(row), trust.Row(row) + trust.width(), result.confidence.Row(row),
                     result.confidence.Row(row), std::multiplies());
  }
  Transform(trust, [least = planes ? kPlaneTrust : kFillTrust](float valid) {
    return std::max(valid, least);
  });
  result.disparity = motion::Median3x3(motion::WeightedMedian(
      view.disparity, pair.first, trust, effort == Effort::kFast ? kQuickMedian : kMedian));
  return result;
}

}  // namespace

StereoModel StereoOptions::ChooseModel() const {
  if (cost_power || cost_limit || contrast || contrast_boost)
    return model.value_or(StereoModel::kClassic);
  const bool over_pixels = solver_given || prior || lambda || truncation;
  return model.value_or(over_pixels || solver.effort == Effort::kFast ? StereoModel::kRobust
                                                                      : StereoModel::kPlanes);
}

absl::Status StereoOptions::Validate(Extent extent) const {
  if (range) {
    GIBBS_REQUIRE(range->least <= range->greatest, "disparities: ", range->least, ":",
                  range->greatest, " is empty; the least comes first");
    GIBBS_REQUIRE(int64_t{range->greatest} - range->least < kMaxLabels,
                  "disparities: ", range->least, ":", range->greatest, " holds more than ",
                  kMaxLabels);
    GIBBS_REQUIRE(range->least < extent.width && range->greatest > -extent.width,
                  "disparities: ", range->least, ":", range->greatest,
                  " matches no pixel of images ", extent.width, " wide");
  }
  for (const auto& [field, value] : {std::pair("lambda", lambda),
                                     {"truncation", truncation},
                                     {"cost_limit", cost_limit},
                                     {"contrast", contrast},
                                     {"contrast_boost", contrast_boost}})
    GIBBS_RETURN_IF_ERROR(CheckIntensity(field, value));
  if (misalignment) {
    constexpr double kMostTilt = 0.2;
    GIBBS_REQUIRE(
        std::abs(misalignment->offset) < extent.height &&
            std::abs(misalignment->roll) <= kMostTilt && std::abs(misalignment->scale) <= kMostTilt,
        "misalignment: the offset must be below the height, and the roll and scale at most ",
        kMostTilt, " either way");
    GIBBS_REQUIRE(ChooseModel() != StereoModel::kClassic || *misalignment == Misalignment(),
                  "misalignment: the model classic takes the images as they are");
  }
  GIBBS_REQUIRE(cost_power.value_or(1) == 1 || cost_power == 2, "cost_power: ", *cost_power,
                " is not 1 or 2");
  GIBBS_REQUIRE(ChooseModel() == StereoModel::kClassic ||
                    !(cost_power || cost_limit || contrast || contrast_boost),
                "model: only classic takes cost_power, cost_limit, contrast and contrast_boost");
  GIBBS_REQUIRE(prior != StereoPrior::kPotts || !truncation,
                "truncation: the prior potts has none");
  GIBBS_REQUIRE(solver.solver != MrfSolver::kLifting ||
                    (prior.value_or(StereoPrior::kLinear) == StereoPrior::kLinear && !truncation),
                "solver: lifting takes the prior linear, without a truncation");
  return absl::OkStatus();
}

absl::StatusOr<DisparityRange> EstimateDisparities(const Image& left, const Image& right,
                                                   Effort effort) {
  GIBBS_RETURN_IF_ERROR(motion::CheckSizes(left, right, "left", "right"));
  const absl::StatusOr<DisparityRange> estimate = stereo::EstimateRange(left, right, effort);
  // The small copies show a bad value, but not where it is.
  if (!estimate.ok()) GIBBS_RETURN_IF_ERROR(motion::CheckPair(left, right, "left", "right"));
  GIBBS_ASSIGN_OR_RETURN(const DisparityRange range, estimate);
  GIBBS_REQUIRE(range.count() <= kMaxLabels, "disparities: they seem to span ", range.least, ":",
                range.greatest, ", more than ", kMaxLabels, "; give a range");
  return range;
}

absl::StatusOr<StereoResult> MatchStereo(const Image& left, const Image& right,
                                         const StereoOptions& options, RunControl& control) {
  GIBBS_RETURN_IF_ERROR(motion::CheckSizes(left, right, "left", "right"));
  GIBBS_RETURN_IF_ERROR(options.Validate(left.extent()));
  if (!options.range) {
    StereoOptions ranged = options;
    GIBBS_ASSIGN_OR_RETURN(ranged.range, EstimateDisparities(left, right, options.solver.effort));
    return MatchStereo(left, right, ranged, control);
  }
  return (options.ChooseModel() == StereoModel::kClassic ? MatchClassic : MatchRobustly)(
      left, right, options, control);
}

double StereoBytes(Extent extent, int channels, const StereoOptions& options, int threads) {
  if (!options.range) return stereo::EstimateRangeBytes(extent, channels, threads);
  const int labels = options.range->count();
  if (options.ChooseModel() == StereoModel::kClassic) {
    const ModelSize size{extent, labels};
    return Model::Bytes(size) + SolveMrfBytes(size, options.solver) + Image::Bytes(extent, 2);
  }
  channels = std::min(channels, 3);
  const bool planes = options.ChooseModel() == StereoModel::kPlanes;
  const double matching = stereo::MatchPairBytes(extent, channels, RobustOptions(options), threads);
  // The views and their matches stay for the planes, and then for the medians' copies.
  const double finishing = 2 * stereo::StereoView::Bytes(extent) + Image::Bytes(extent, 6) +
                           (planes ? stereo::SurfacesBytes(extent) : Image::Bytes(extent, 2));
  const double refining = planes && options.solver.effort == Effort::kBest
                              ? stereo::SurfacesBytes(extent) +
                                    stereo::SlantedPlanesBytes(extent, labels, threads) +
                                    Image::Bytes(extent, 2)
                              : 0;
  return Image::Bytes(extent, 2 * channels) + std::max(matching, finishing) + refining;
}

}  // namespace gibbs

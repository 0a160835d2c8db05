#include "engine/problems/stereo.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "engine/core/arithmetic.h"
#include "engine/core/magnitude.h"
#include "engine/core/opencv_view.h"
#include "engine/core/quantile.h"
#include "engine/core/statistics.h"
#include "engine/motion/exposure.h"
#include "engine/motion/pyramid.h"
#include "engine/motion/weighted_median.h"
#include "engine/stereo/birchfield_tomasi.h"
#include "engine/stereo/occlusions.h"
#include "engine/stereo/slanted_planes.h"
#include "engine/stereo/view_matching.h"

namespace gibbs {
namespace {

constexpr int kEstimateWidth = 384;
constexpr int kMostEstimatedLabels = 2 * kEstimateWidth;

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
  if (options.solver.effort == Effort::kFast && !options.lambda && !options.prior &&
      !options.truncation)
    match.prior.weight = 0;
  match.solver.solver = MrfSolver::kTrws;
  match.solver.max_iterations =
      options.solver.max_iterations.value_or(ByEffort(options.solver.effort, 1, 2, 4));
  return match;
}

absl::StatusOr<StereoResult> MatchClassic(const Image& left, const Image& right,
                                          const StereoOptions& options, RunControl& control) {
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

// The left and right views' cheapest disparities in small copies, and in their pixels.
absl::StatusOr<std::array<stereo::ViewMatch, 2>> MatchRoughly(const motion::PicturePair& pair,
                                                              int halvings, DisparityRange range,
                                                              bool distinctness) {
  const auto view = [halvings](const Image& picture) {
    return halvings == 0
               ? stereo::StereoView(picture)
               : stereo::StereoView(motion::Pyramid(motion::Halved(picture), halvings).back());
  };
  const std::array views = {view(pair.first), view(pair.second)};
  const stereo::MatchOptions options{
      .range = {range.least >> halvings, -(-range.greatest >> halvings)},
      .solver = {.confidence = distinctness}};
  std::array<stereo::ViewMatch, 2> matches;
  stereo::CostVolume volume;
  RunControl quiet;
  for (const int side : {0, 1}) {
    GIBBS_ASSIGN_OR_RETURN(
        matches[side], stereo::MatchView({views[side], views[1 - side], 2 * side - 1}, options, {},
                                         volume, quiet));
  }
  return matches;
}

// The least and greatest disparity of even small patches whose clear matches agree. None
// if there is no such patch.
std::vector<double> SurfaceEnds(const stereo::ViewMatch& match, const Image& valid) {
  constexpr double kClear = 0.15;
  constexpr int kSpeckPixels = 20;
  Image clear = valid.Clone();
  AsMat(clear).setTo(0, AsMat(match.distinctness) < kClear);
  stereo::RemoveSpeckles(match.disparity, kSpeckPixels, clear);
  const cv::Mat kept = AsMat(clear) > 0;
  if (cv::countNonZero(kept) == 0) return {};
  std::vector<double> ends(2);
  cv::minMaxLoc(AsMat(match.disparity), ends.data(), &ends[1], nullptr, nullptr, kept);
  return ends;
}

absl::StatusOr<StereoResult> MatchRobustly(const Image& left, const Image& right,
                                           const StereoOptions& options, RunControl& control) {
  GIBBS_ASSIGN_OR_RETURN(motion::PicturePair pair,
                         motion::CommonScale(left, right, "left", "right"));
  const stereo::MatchOptions match = RobustOptions(options);
  std::array<stereo::ViewMatch, 2> rough;
  if (stereo::NeedsTiles(left.extent(), match.range.count())) {
    GIBBS_ASSIGN_OR_RETURN(rough, MatchRoughly(pair, 2, match.range, false));
    // Stray matches would widen every tile's range.
    const std::array valid = {stereo::CheckLeftRight(rough[0].disparity, rough[1].disparity, -1),
                              stereo::CheckLeftRight(rough[1].disparity, rough[0].disparity, 1)};
    for (const int side : {0, 1}) {
      stereo::FillFromBehind(valid[side], rough[side].disparity);
      rough[side].disparity = motion::Median3x3(rough[side].disparity);
      Scale(rough[side].disparity, 4);
    }
  }
  const std::array views = {stereo::StereoView(pair.first), stereo::StereoView(pair.second)};
  pair.second = {};
  std::array<stereo::ViewMatch, 2> matches;
  stereo::CostVolume volume;
  for (const int side : {1, 0}) {
    const stereo::StereoSearch search{views[side], views[1 - side], 2 * side - 1};
    // The right view only checks the left, so its progress is not shown.
    RunControl quiet = control.Quiet();
    RunControl& own = side == 0 ? control : quiet;
    GIBBS_ASSIGN_OR_RETURN(matches[side],
                           stereo::MatchView(search, match, rough[side].disparity, volume, own));
    if (options.ChooseModel() == StereoModel::kPlanes && !control.Interruption()) {
      GIBBS_ASSIGN_OR_RETURN(matches[side].summary,
                             stereo::FitSlantedPlanes(search, match.range, options.solver.seed,
                                                      matches[side].disparity, own));
    }
  }
  volume = {};
  StereoResult result{std::move(matches[0].disparity),
                      std::move(matches[0].distinctness),
                      match.range,
                      match.prior,
                      matches[0].solvers,
                      matches[0].summary};
  Image trust = stereo::CheckLeftRight(result.disparity, matches[1].disparity, -1);
  stereo::FillFromBehind(trust, result.disparity);
  for (int row = 0; row < result.confidence.rows() && !result.confidence.empty(); ++row)
    std::transform(trust.Row(row), trust.Row(row) + trust.width(), result.confidence.Row(row),
                   result.confidence.Row(row), std::multiplies());
  Transform(trust, [](float valid) { return std::max(valid, 0.1F); });
  const motion::MedianWindow window = options.solver.effort == Effort::kFast
                                          ? motion::MedianWindow{4, 5, 9, 8}
                                          : motion::MedianWindow{8, 3, 6, 6};
  result.disparity =
      motion::Median3x3(motion::WeightedMedian(result.disparity, pair.first, trust, window));
  return result;
}

}  // namespace

StereoModel StereoOptions::ChooseModel() const {
  if (cost_power || cost_limit || contrast || contrast_boost)
    return model.value_or(StereoModel::kClassic);
  return model.value_or(solver.effort == Effort::kBest && !solver_given ? StereoModel::kPlanes
                                                                        : StereoModel::kRobust);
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

absl::StatusOr<DisparityRange> EstimateDisparities(const Image& left, const Image& right) {
  GIBBS_ASSIGN_OR_RETURN(const motion::PicturePair pair,
                         motion::CommonScale(left, right, "left", "right"));
  if (const ValueRange values = RangeOf(left); values.least == values.greatest)
    return DisparityRange{};
  int halvings = 0;
  while ((left.width() >> halvings) > kEstimateWidth) ++halvings;
  const int reach = left.width() / 2;
  GIBBS_ASSIGN_OR_RETURN(const auto matches, MatchRoughly(pair, halvings, {-reach, reach}, true));
  const Image valid = stereo::CheckLeftRight(matches[0].disparity, matches[1].disparity, -1);
  std::vector<std::pair<float, float>> found;  // Distinctness and disparity.
  for (int row = 0; row < valid.rows(); ++row) {
    for (int x = 0; x < valid.width(); ++x) {
      if (valid.Row(row)[x] * matches[0].distinctness.Row(row)[x] > 0)
        found.emplace_back(matches[0].distinctness.Row(row)[x],
                           std::ldexp(matches[0].disparity.Row(row)[x], halvings));
    }
  }
  if (found.empty()) return DisparityRange{};
  const float enough = std::min(0.2F, Quantile(found, 0.6).first);
  std::vector<float> sure;
  for (const auto& [distinctness, disparity] : found) {
    if (distinctness >= enough) sure.push_back(disparity);
  }
  double least = Quantile(sure, 0.003);
  double greatest = Quantile(sure, 0.997);
  const double margin = 2 << halvings;
  const double spare = margin + 0.25 * (greatest - least);
  const bool positive = least > 0.5;
  const bool negative = greatest < -0.5;
  least -= spare;
  greatest += spare;
  for (const double disparity : SurfaceEnds(matches[0], valid)) {
    least = std::min(least, std::ldexp(disparity, halvings) - margin);
    greatest = std::max(greatest, std::ldexp(disparity, halvings) + margin);
  }
  // A rig whose disparities all have one sign has none beyond zero.
  const DisparityRange range{
      static_cast<int>(std::floor(std::max(least, positive ? 0.0 : -reach))),
      static_cast<int>(std::ceil(std::min(greatest, negative ? 0.0 : reach)))};
  GIBBS_REQUIRE(range.count() <= kMaxLabels, "disparities: they seem to span ", range.least, ":",
                range.greatest, ", more than ", kMaxLabels, "; give a range");
  return range;
}

absl::StatusOr<StereoResult> MatchStereo(const Image& left, const Image& right,
                                         const StereoOptions& options, RunControl& control) {
  GIBBS_RETURN_IF_ERROR(motion::CheckPair(left, right, "left", "right"));
  GIBBS_RETURN_IF_ERROR(options.Validate(left.extent()));
  if (!options.range) {
    StereoOptions ranged = options;
    GIBBS_ASSIGN_OR_RETURN(ranged.range, EstimateDisparities(left, right));
    return MatchStereo(left, right, ranged, control);
  }
  return (options.ChooseModel() == StereoModel::kClassic ? MatchClassic : MatchRobustly)(
      left, right, options, control);
}

double StereoBytes(Extent extent, int channels, const StereoOptions& options, int threads) {
  // Two pictures at first; later one, and the disparities with their checks and filters.
  const double shared =
      Image::Bytes(extent, std::min(channels, 3) + 5) + 2 * stereo::StereoView::Bytes(extent);
  const Extent small{std::min(extent.width, kEstimateWidth + 1), extent.height};
  if (!options.range)
    return shared +
           stereo::MatchViewBytes(small, {{0, std::min(kMostEstimatedLabels, extent.width + 2)}});
  const int labels = options.range->count();
  if (options.ChooseModel() == StereoModel::kClassic) {
    const ModelSize size{extent, labels};
    return Model::Bytes(size) + SolveMrfBytes(size, options.solver) + Image::Bytes(extent, 2);
  }
  return shared + stereo::MatchViewBytes(extent, RobustOptions(options)) +
         (options.ChooseModel() == StereoModel::kPlanes
              ? stereo::SlantedPlanesBytes(extent, labels, threads)
              : 0);
}

}  // namespace gibbs

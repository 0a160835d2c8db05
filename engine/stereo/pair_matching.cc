#include "engine/stereo/pair_matching.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include "engine/core/block_means.h"
#include "engine/core/parallel.h"
#include "engine/core/quantile.h"
#include "engine/stereo/misalignment.h"
#include "engine/stereo/occlusions.h"

namespace gibbs::stereo {
namespace {

constexpr int kEstimateWidth = 384;  // The range is estimated in copies at most so wide.
constexpr int kQuickEstimateWidth = 256;
constexpr int kLeastRoughSide = 24;      // Smaller copies say too little.
constexpr int kRoughSpecklePixels = 12;  // Smaller patches of a rough match are not believed.

Image Shrunk(const Image& image, int scale) {
  return BlockMeans(image, {}, image.extent(), {scale, scale}, std::identity());
}

Extent Shrunk(Extent extent, int scale) {
  return {DivideRoundingUp(extent.width, scale), DivideRoundingUp(extent.height, scale)};
}

MatchOptions RoughOptions(DisparityRange range) {
  return {.range = {static_cast<int>(std::floor(1.0 * range.least / kRoughScale)),
                    static_cast<int>(std::ceil(1.0 * range.greatest / kRoughScale))}};
}

bool HasRoughMatch(Extent extent) {
  return std::min(extent.width, extent.height) >= kRoughScale * kLeastRoughSide;
}

MatchOptions EstimateOptions(Extent small) {
  return {.range = {-small.width / 2, small.width / 2}, .solver = {.confidence = true}};
}

// The disparities that are valid, distinct and part of a patch.
std::vector<float> SureDisparities(PairMatch& match) {
  constexpr float kDistinct = 0.15F;
  constexpr int kSpecklePixels = 20;
  ViewMatch& left = match.views[0];
  std::vector<float> all;
  const auto collect = [&](const Image& values) {
    all.clear();
    for (int y = 0; y < values.rows(); ++y) {
      for (int x = 0; x < values.width(); ++x) {
        if (left.valid.Row(y)[x] > 0) all.push_back(values.Row(y)[x]);
      }
    }
  };
  collect(left.distinctness);
  // In a noisy pair, little is distinct.
  const float enough = std::min(kDistinct, Quantile(all, 0.5));
  for (int y = 0; y < left.valid.rows(); ++y) {
    for (int x = 0; x < left.valid.width(); ++x) {
      if (left.distinctness.Row(y)[x] <= enough) left.valid.Row(y)[x] = 0;
    }
  }
  RemoveSpeckles(left.disparity, kSpecklePixels, left.valid);
  collect(left.disparity);
  return all;
}

}  // namespace

absl::StatusOr<AlignedMatch> MatchPair(const motion::PicturePair& pair, const MatchOptions& options,
                                       std::optional<Misalignment> misalignment,
                                       RunControl& control) {
  AlignedMatch result;
  std::optional<AlignedMatch> rough;
  // The rough match takes no account of a given misalignment, so that giving one back repeats a
  // run.
  if (HasRoughMatch(pair.first.extent())) {
    const motion::PicturePair small{Shrunk(pair.first, kRoughScale),
                                    Shrunk(pair.second, kRoughScale)};
    RunControl quiet = control.Quiet();
    const bool wide = small.first.width() > kEstimateWidth;
    GIBBS_ASSIGN_OR_RETURN(rough,
                           MatchPair(small, RoughOptions(options.range),
                                     wide ? std::nullopt : std::optional(Misalignment()), quiet));
    for (ViewMatch& view : rough->match.views)
      RemoveSpeckles(view.disparity, kRoughSpecklePixels, view.valid);
    result.misalignment = rough->misalignment;
    result.misalignment.offset *= kRoughScale;
  }
  result.misalignment = misalignment.value_or(result.misalignment);
  const auto view_right = [&] {
    result.views[1] = result.misalignment == Misalignment()
                          ? StereoView(pair.second)
                          : StereoView(Realigned(pair.second, result.misalignment));
  };
  ParallelFor(2, [&](int side) {
    side == 0 ? void(result.views[0] = StereoView(pair.first)) : view_right();
  });
  if (rough && !misalignment) {
    const ViewMatch& guide = rough->match.views[0];
    const Misalignment rest = EstimateMisalignment(result.views[0], result.views[1],
                                                   guide.disparity, guide.valid, kRoughScale);
    result.misalignment = {.offset = result.misalignment.offset + rest.offset,
                           .roll = result.misalignment.roll + rest.roll,
                           .scale = result.misalignment.scale + rest.scale};
    if (rest != Misalignment()) view_right();
  }
  GIBBS_ASSIGN_OR_RETURN(
      result.match, MatchViews(result.views, options, rough ? &rough->match : nullptr, control));
  return result;
}

double MatchPairBytes(Extent extent, int channels, const MatchOptions& options, int threads) {
  const Extent small = Shrunk(extent, kRoughScale);
  const double rough =
      HasRoughMatch(extent)
          ? Image::Bytes(small, 2 * channels) +
                MatchPairBytes(small, channels, RoughOptions(options.range), threads)
          : 0;
  return rough + 2 * StereoView::Bytes(extent) +
         std::max(Image::Bytes(extent, channels + 5), MatchViewsBytes(extent, options, threads));
}

absl::StatusOr<DisparityRange> EstimateRange(const Image& left, const Image& right, Effort effort) {
  constexpr double kFairShare = 0.02;  // Of the sure matches.
  constexpr double kLargeShare = 0.2;
  constexpr float kClearly = 0.75F;    // In small pixels.
  constexpr double kSpareShare = 0.2;  // Of the range, at either end.
  const int scale = DivideRoundingUp(
      left.width(), effort == Effort::kFast ? kQuickEstimateWidth : kEstimateWidth);
  GIBBS_ASSIGN_OR_RETURN(
      const motion::PicturePair pair,
      motion::CommonScale(Shrunk(left, scale), Shrunk(right, scale), "left", "right"));
  RunControl quiet;
  GIBBS_ASSIGN_OR_RETURN(PairMatch match,
                         MatchViews({StereoView(pair.first), StereoView(pair.second)},
                                    EstimateOptions(pair.first.extent()), nullptr, quiet));
  std::vector<float> sure = SureDisparities(match);
  if (sure.empty()) return DisparityRange{};
  const float low = Quantile(sure, kFairShare);
  const float high = Quantile(sure, 1 - kFairShare);
  const double spare = 2 + kSpareShare * (high - low);
  const auto [least, greatest] = std::ranges::minmax(sure);
  // Repeated patterns and reflections match beyond the horizon, but only in small parts.
  // What is merely near it errs to either side by a part of a small pixel.
  const bool negative =
      low < -kClearly || static_cast<float>(scale) * Quantile(sure, kLargeShare) < -1;
  const bool positive = !negative || high > kClearly ||
                        static_cast<float>(scale) * Quantile(sure, 1 - kLargeShare) > 1;
  const double reach = left.width() / 2.0;
  return DisparityRange{static_cast<int>(std::floor(
                            std::clamp(scale * (least - spare), negative ? -reach : 0, reach))),
                        static_cast<int>(std::ceil(
                            std::clamp(scale * (greatest + spare), -reach, positive ? reach : 0)))};
}

double EstimateRangeBytes(Extent extent, int channels, int threads) {
  const Extent small =
      Extent{std::min(extent.width, kEstimateWidth),
             Shrunk(extent, DivideRoundingUp(extent.width, kEstimateWidth)).height};
  return Image::Bytes(small, 4 * channels + 8) +
         MatchViewsBytes(small, EstimateOptions(small), threads);
}

}  // namespace gibbs::stereo

#include "engine/stereo/view_matching.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "engine/core/opencv_view.h"
#include "engine/core/parallel.h"
#include "engine/stereo/aggregation.h"
#include "engine/stereo/labeling.h"

namespace gibbs::stereo {
namespace {

constexpr int64_t kMostCells = 40 << 20;
constexpr double kUnmatchedCost = 27;  // Above that of any match.
constexpr int kOverlap = 32;           // Aggregation and the prior reach little further.

Extent LargestTile(Extent extent, int labels) {
  if (!NeedsTiles(extent, labels)) return extent;
  const double pixels = static_cast<double>(kMostCells) / RoundUp(labels, CostVolume::kPadding);
  const int side = std::min(256, static_cast<int>(std::sqrt(pixels)) - 2 * kOverlap);
  return {side, side};
}

DisparityRange Narrowed(DisparityRange range, const Image& rough, Tile region, Extent extent) {
  if (rough.empty()) return range;
  const int scale = DivideRoundingUp(extent.width, rough.width());
  const Tile part = Widened({region.left / scale,
                             region.top / scale,
                             {region.size.width / scale + 1, region.size.height / scale + 1}},
                            2, rough.extent());
  double least = 0;
  double greatest = 0;
  cv::minMaxLoc(AsMat(rough)(cv::Rect(part.left, part.top, part.size.width, part.size.height)),
                &least, &greatest);
  return {std::clamp(cvFloor(least) - 2 * scale, range.least, range.greatest),
          std::clamp(cvCeil(greatest) + 2 * scale, range.least, range.greatest)};
}

}  // namespace

bool NeedsTiles(Extent extent, int labels) {
  return extent.pixels() * RoundUp(labels, CostVolume::kPadding) > kMostCells;
}

absl::StatusOr<ViewMatch> MatchView(const StereoSearch& search, const MatchOptions& options,
                                    const Image& rough, CostVolume& volume, RunControl& control) {
  const Extent extent = search.own.features.extent();
  ViewMatch match{Image(extent, 1), options.solver.confidence ? Image(extent, 1) : Image()};
  Measurement& energy = match.summary.measurement;
  energy.lower_bound = 0;
  MrfOptions solver = options.solver;
  solver.confidence = false;
  const std::vector<Tile> tiles = Tiles(extent, LargestTile(extent, options.range.count()));
  // The pixels of tiles that are still to come are unmatched.
  double unmatched = 0;
  for (const Tile& tile : tiles)
    unmatched += static_cast<double>(Widened(tile, kOverlap, extent).size.pixels());
  Stage stage(control, "matching");
  const auto preview = [&] { return Thumbnail(match.disparity, std::identity()); };
  stage.Report(0, {kUnmatchedCost * unmatched}, preview);
  for (int done = 0; const Tile& tile : tiles) {
    const Tile region = Widened(tile, kOverlap, extent);
    const DisparityRange range = Narrowed(options.range, rough, region, extent);
    const std::optional<StopReason> interruption = control.Interruption();
    const bool smooth = options.prior.weight > 0 && !interruption;
    volume.Resize(region, range.count());
    Aggregate(search.own.edges, smooth ? Support{20, 17} : Support{26, 20}, volume,
              [&](int y) { MatchCostsOfRow(search, range, y, volume); });
    RunControl quiet = control.Quiet();
    GIBBS_ASSIGN_OR_RETURN(
        const MrfResult picked,
        smooth ? PickSmoothly(volume, search.own.edges, PriorMatrix(options.prior, range.count()),
                              solver, quiet)
               : PickCheapest(volume));
    ForEachRow(tile.size, 8, [&](int row) {
      const int y = tile.top + row;
      for (int x = tile.left; x < tile.left + tile.size.width; ++x) {
        const int16_t* costs = volume.At(x - region.left, y - region.top);
        const int label = picked.labeling.Row(y - region.top)[x - region.left];
        match.disparity.Row(y)[x] =
            static_cast<float>(range.least + label) + SubLabelOffset(costs, label, range.count());
        if (options.solver.confidence)
          match.distinctness.Row(y)[x] = Distinctness(costs, label, range.count());
      }
    });
    energy.AddWithBound(picked.summary.measurement);
    match.summary.stop_reason = interruption.value_or(picked.summary.stop_reason);
    match.solvers = picked.solvers;
    control.AddIterations(smooth ? quiet.iterations() : 1);
    unmatched -= static_cast<double>(region.size.pixels());
    Measurement present = energy;
    present.data_energy += kUnmatchedCost * unmatched;
    stage.Report(++done / static_cast<double>(tiles.size()), present, preview);
  }
  return match;
}

double MatchViewBytes(Extent extent, const MatchOptions& options) {
  const int labels = options.range.count();
  const Extent tile = LargestTile(extent, labels);
  const Extent region{std::min(extent.width, tile.width + 2 * kOverlap),
                      std::min(extent.height, tile.height + 2 * kOverlap)};
  return Image::Bytes(extent, 2) + CostVolume::Bytes(region, labels) + AggregateBytes(region) +
         (options.prior.weight > 0 ? PickSmoothlyBytes(region, labels, options.solver) : 0);
}

}  // namespace gibbs::stereo

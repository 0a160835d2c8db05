#include "engine/stereo/view_matching.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "engine/core/parallel.h"
#include "engine/stereo/labeling.h"
#include "engine/stereo/occlusions.h"

namespace gibbs::stereo {
namespace {

// Fitted on the driving, indoor and Middlebury pairs.
constexpr Support kSupport{
    .reach_across = 20, .reach_down = 12, .contrast = 20, .floor_cost = 30, .ceiling_cost = 60};
constexpr double kUnmatchedCost = 28;
constexpr int64_t kMostCells = 40 << 20;  // Pixels times disparities, of a tile with a prior.
constexpr int kTilesPerReport = 256;

struct Tiling {
  Extent largest;
  int overlap;  // Aggregation and the prior reach little further.

  Extent LargestRegion(Extent extent) const {
    return {std::min(extent.width, largest.width + 2 * overlap),
            std::min(extent.height, largest.height + 2 * overlap)};
  }
};

// Without a prior, each thread takes tiles that stay in the cache. With one, the threads share a
// tile that is as large as may be.
Tiling ChooseTiling(Extent extent, const MatchOptions& options) {
  constexpr int kOverlap = 32;
  if (options.prior.weight == 0) return {{320, 128}, 12};
  const int64_t pixels = kMostCells / RoundUp(options.range.count(), CostVolume::kPadding);
  if (extent.pixels() <= pixels) return {extent, kOverlap};
  const int side = std::min(256, static_cast<int>(std::sqrt(pixels)) - 2 * kOverlap);
  return {{side, side}, kOverlap};
}

// The rough disparities around a tile and some to spare, widened to fill whole vectors.
DisparityRange Narrowed(DisparityRange range, const ViewMatch& rough, Tile tile) {
  constexpr int kSpare = 8;
  constexpr int kSurround = 3;  // In rough pixels.
  const Tile part = Widened({tile.left / kRoughScale,
                             tile.top / kRoughScale,
                             {tile.size.width / kRoughScale, tile.size.height / kRoughScale}},
                            kSurround, rough.valid.extent());
  float least = INFINITY;
  float greatest = -INFINITY;
  for (int y = part.top; y < part.top + part.size.height; ++y) {
    for (int x = part.left; x < part.left + part.size.width; ++x) {
      if (rough.valid.Row(y)[x] == 0) continue;
      least = std::min(least, kRoughScale * rough.disparity.Row(y)[x]);
      greatest = std::max(greatest, kRoughScale * rough.disparity.Row(y)[x]);
    }
  }
  if (least > greatest) return range;
  const int count = RoundUp(static_cast<int>(greatest - least) + 2 * kSpare, CostVolume::kPadding);
  if (count >= range.count()) return range;
  const int first =
      std::clamp(static_cast<int>(least + greatest + 2 - static_cast<float>(count)) / 2,
                 range.least, range.greatest + 1 - count);
  return {first, first + count - 1};
}

class TileMatcher {
 public:
  TileMatcher(const std::array<StereoView, 2>& views, const MatchOptions& options,
              const PairMatch* rough, int overlap, PairMatch& match)
      : views_(views), options_(options), rough_(rough), overlap_(overlap), match_(match) {}

  // Returns the tile's energy.
  absl::StatusOr<MrfResult> Match(int side, Tile tile, RunControl& control) {
    const StereoSearch search{views_[side], views_[1 - side], 2 * side - 1,
                              rough_ == nullptr ? nullptr : &rough_->views[side]};
    const Tile region = Widened(tile, overlap_, search.own.features.extent());
    const DisparityRange range =
        rough_ == nullptr || !IsLarge(search.own.features.extent(), options_.range)
            ? options_.range
            : Narrowed(options_.range, rough_->views[side], tile);
    const Point corner{tile.left - region.left, tile.top - region.top};
    const auto keep = [&](int y, const Label* labels) {
      ViewMatch& view = match_.views[side];
      RefineLabels(
          volume_, {corner.x, y}, std::span(labels, tile.size.width),
          static_cast<float>(range.least), view.disparity.Row(region.top + y) + tile.left,
          options_.solver.confidence ? view.distinctness.Row(region.top + y) + tile.left : nullptr);
    };
    const bool smooth = options_.prior.weight > 0 && !control.Interruption();
    MrfResult result;
    std::vector<Label> cheapest(tile.size.width);
    volume_.Resize(region, range.count());
    Aggregate(
        search.own.edges, kSupport, volume_,
        [&](int y) { MatchCostsOfRow(search, range, y, volume_); },
        [&](int y) {
          if (smooth || y < corner.y || y >= corner.y + tile.size.height) return;
          result.summary.measurement.data_energy += PickCheapest(volume_, {corner.x, y}, cheapest);
          keep(y, cheapest.data());
        });
    result.summary.measurement.lower_bound = result.summary.measurement.data_energy;
    if (!smooth) return result;
    MrfOptions solver = options_.solver;
    solver.confidence = false;
    GIBBS_ASSIGN_OR_RETURN(
        const Model model,
        SmoothModel(volume_, search.own.edges, PriorMatrix(options_.prior, range.count())));
    GIBBS_ASSIGN_OR_RETURN(result, SolveMrf(model, solver, {}, control));
    ForEachRow(tile.size, 8, [&](int row) {
      keep(corner.y + row, result.labeling.Row(corner.y + row) + corner.x);
    });
    result.labeling = {};
    return result;
  }

 private:
  const std::array<StereoView, 2>& views_;
  const MatchOptions& options_;
  const PairMatch* rough_;
  int overlap_;
  PairMatch& match_;
  CostVolume volume_;
};

}  // namespace

absl::StatusOr<PairMatch> MatchViews(const std::array<StereoView, 2>& views,
                                     const MatchOptions& options, const PairMatch* rough,
                                     RunControl& control) {
  const Extent extent = views[0].features.extent();
  const bool smooth = options.prior.weight > 0;
  const Tiling tiling = ChooseTiling(extent, options);
  const std::vector<Tile> tiles = Tiles(extent, tiling.largest);
  const int sides = options.left_only && rough != nullptr ? 1 : 2;
  const int count = sides * static_cast<int>(tiles.size());
  const auto unmatched_from = [&](int first) {
    double pixels = 0;
    for (int index = first; index < count; ++index)
      pixels += static_cast<double>(
          Widened(tiles[index / sides], smooth ? tiling.overlap : 0, extent).size.pixels());
    return Measurement{.data_energy = kUnmatchedCost * pixels};
  };
  PairMatch match;
  for (int side = 0; side < sides; ++side)
    match.views[side] = {.disparity = {extent, 1},
                         .distinctness = options.solver.confidence ? Image(extent, 1) : Image()};
  Stage stage(control, "matching");
  const auto preview = [&] { return Thumbnail(match.views[0].disparity, std::identity()); };
  stage.Report(0, unmatched_from(0), preview);
  Measurement& energy = match.summary.measurement = {.lower_bound = 0};
  const int batch = smooth ? 1 : kTilesPerReport;
  for (int begin = 0; begin < count; begin += batch) {
    const int size = std::min(batch, count - begin);
    std::vector<absl::StatusOr<MrfResult>> results(size);
    RunControl quiet = control.Quiet();
    std::atomic<int> next = 0;
    ParallelFor(std::min(size, ThreadCount()), [&](int /*thread*/) {
      TileMatcher matcher(views, options, rough, tiling.overlap, match);
      for (int index = next++; index < size; index = next++)
        results[index] =
            matcher.Match((begin + index) % sides, tiles[(begin + index) / sides], quiet);
    });
    for (const absl::StatusOr<MrfResult>& result : results) {
      GIBBS_RETURN_IF_ERROR(result.status());
      energy.AddWithBound(result->summary.measurement);
      match.summary.stop_reason = result->summary.stop_reason;
      if (!result->solvers.empty()) match.solvers = result->solvers;
    }
    control.AddIterations(std::max(1, quiet.iterations()));
    Measurement present = energy;
    present.AddEnergy(unmatched_from(begin + size));
    stage.Report(1.0 * (begin + size) / count, present, preview);
  }
  match.summary.stop_reason = control.Interruption().value_or(match.summary.stop_reason);
  for (int side = 0; side < sides; ++side)
    match.views[side].valid = CheckLeftRight(
        match.views[side].disparity, (sides == 2 ? match : *rough).views[1 - side].disparity,
        2 * side - 1, sides == 2 ? 1 : kRoughScale);
  return match;
}

double MatchViewsBytes(Extent extent, const MatchOptions& options, int threads) {
  const int labels = options.range.count();
  const Extent region = ChooseTiling(extent, options).LargestRegion(extent);
  const double tile = CostVolume::Bytes(region, labels) + AggregateBytes(region);
  return Image::Bytes(extent, 6) + (options.prior.weight > 0
                                        ? tile + SmoothModelBytes(region, labels, options.solver)
                                        : std::min(threads, kTilesPerReport) * tile);
}

}  // namespace gibbs::stereo

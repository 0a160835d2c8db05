#include "engine/stereo/slanted_planes.h"

#include <Eigen/Dense>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "engine/core/parallel.h"
#include "engine/core/random.h"
#include "engine/stereo/aggregation.h"
#include "engine/stereo/labeling.h"
#include "engine/stereo/plane_costs.h"

namespace gibbs::stereo {
namespace {

constexpr int kSide = 64;
constexpr int kOverlap = 20;
// Fitted on the Middlebury pairs.
constexpr Support kSupport{.reach_across = 20, .reach_down = 20, .contrast = 20};
constexpr double kPottsWeight = 7;
constexpr MrfOptions kSolver{.solver = MrfSolver::kTrws, .max_iterations = 2};

// The planes that one tile offers.
class Proposals {
 public:
  Proposals(const std::vector<Plane>& planes, Extent extent, Tile region, RandomStream random)
      : planes_(planes), extent_(extent), region_(region), random_(random) {}

  std::vector<Plane> Make() {
    std::vector<Plane> offered = Commonest(kPlaneLabels / 2);
    while (offered.size() < kPlaneLabels) {
      const int x =
          region_.left + static_cast<int>(Draw() * static_cast<float>(region_.size.width));
      const int y =
          region_.top + static_cast<int>(Draw() * static_cast<float>(region_.size.height));
      const size_t kind = offered.size() % 8;
      const Plane plane = kind == 0  ? Plane{0, 0, std::round(PlaneAt(x, y).At(x, y))}
                          : kind < 4 ? Fitted(x, y, 6 << static_cast<int>(3 * Draw()))
                                     : Changed(x, y, kind == 7);
      offered.push_back(plane);
    }
    return offered;
  }

 private:
  float Draw() { return static_cast<float>(0.99999 * random_.Uniform(draws_++)); }
  const Plane& PlaneAt(int x, int y) const {
    return planes_[static_cast<size_t>(y) * extent_.width + x];
  }

  std::vector<Plane> Commonest(size_t most) const {
    std::map<Plane, int> counts;
    for (int y = region_.top; y < region_.top + region_.size.height; y += 2) {
      for (int x = region_.left; x < region_.left + region_.size.width; x += 2)
        ++counts[PlaneAt(x, y)];
    }
    std::vector<Plane> planes;
    planes.reserve(counts.size());
    for (const auto& [plane, count] : counts) planes.push_back(plane);
    std::ranges::stable_sort(planes, std::greater(),
                             [&](const Plane& plane) { return counts[plane]; });
    planes.resize(std::min(most, planes.size()));
    return planes;
  }

  // By reweighted least squares, from the pixel's own plane.
  Plane Fitted(int x, int y, int radius) const {
    Eigen::Vector3d fit(PlaneAt(x, y).per_x, PlaneAt(x, y).per_y, PlaneAt(x, y).At(x, y));
    const Tile window = Widened({x, y, {1, 1}}, radius, extent_);
    for (const double tolerance : {2.0, 1.0, 0.6, 0.4}) {
      Eigen::Matrix3d normal = 1e-3 * Eigen::Matrix3d::Identity();
      Eigen::Vector3d pull = 1e-3 * fit;
      for (int v = window.top; v < window.top + window.size.height; v += radius / 6) {
        for (int u = window.left; u < window.left + window.size.width; u += radius / 6) {
          const Eigen::Vector3d place(u - x, v - y, 1);
          const double disparity = PlaneAt(u, v).At(u, v);
          const double weight =
              std::pow(1 + std::pow((disparity - fit.dot(place)) / tolerance, 2), -2);
          normal += weight * place * place.transpose();
          pull += weight * disparity * place;
        }
      }
      fit = normal.inverse() * pull;
    }
    return {static_cast<float>(fit[0]), static_cast<float>(fit[1]),
            static_cast<float>(fit[2] - fit[0] * x - fit[1] * y)};
  }

  // Tilted about a pixel and moved, by a large or a small amount. Floors are the steepest planes.
  Plane Changed(int x, int y, bool as_floor) {
    const float size = std::pow(0.03F, Draw());
    const auto change = [&](float most) { return size * most * (2 * Draw() - 1); };
    Plane plane{PlaneAt(x, y).per_x + change(0.3F), PlaneAt(x, y).per_y + change(1.2F)};
    if (as_floor) plane = {0, 1.3F * Draw()};
    plane.offset = PlaneAt(x, y).At(x, y) + change(4) - plane.At(x, y);
    return plane;
  }

  const std::vector<Plane>& planes_;
  Extent extent_;
  Tile region_;
  RandomStream random_;
  uint64_t draws_ = 0;
};

// The disparities of a region, and some to spare.
DisparityRange Spanned(const Image& disparity, Tile region, DisparityRange allowed) {
  constexpr int kSpare = 12;
  DisparityRange range{allowed.greatest, allowed.least};
  for (int y = region.top; y < region.top + region.size.height; ++y) {
    const auto [least, greatest] =
        std::ranges::minmax(std::span(disparity.Row(y) + region.left, region.size.width));
    range = {std::min(range.least, static_cast<int>(least) - kSpare),
             std::max(range.greatest, static_cast<int>(greatest) + kSpare)};
  }
  return {std::max(range.least, allowed.least), std::min(range.greatest, allowed.greatest)};
}

Labeling NearestPlanes(const std::vector<Plane>& planes, const Image& disparity, Tile region) {
  Labeling nearest(region.size, 1);
  std::vector<float> least(region.size.width);
  for (int y = 0; y < region.size.height; ++y) {
    const float* own = disparity.Row(region.top + y) + region.left;
    Label* labels = nearest.Row(y);
    std::ranges::fill(least, INFINITY);
    for (Label label = 0; const Plane plane : planes) {
      for (int x = 0, width = region.size.width; x < width; ++x) {
        const float distance = std::abs(plane.At(region.left + x, region.top + y) - own[x]);
        labels[x] = distance < least[x] ? label : labels[x];
        least[x] = std::min(least[x], distance);
      }
      ++label;
    }
  }
  return nearest;
}

}  // namespace

absl::StatusOr<SolveSummary> FitSlantedPlanes(const StereoSearch& search, DisparityRange range,
                                              uint64_t seed, const Surfaces& start,
                                              Image& disparity, RunControl& control) {
  constexpr int kRounds = 3;
  const Extent extent = disparity.extent();
  const Image first = disparity.Clone();
  std::vector<Plane> planes(extent.pixels());
  ForEachRow(extent, 1, [&](int y) {
    for (int x = 0; x < extent.width; ++x) {
      const motion::AffineFunction& own = start.fit.functions[start.segments.index.Row(y)[x]];
      const Plane plane{own(0, 0), own(0, 1), own(0, 2)};
      planes[static_cast<size_t>(y) * extent.width + x] =
          std::abs(plane.At(x, y) - first.Row(y)[x]) < 1 ? plane : Plane{0, 0, first.Row(y)[x]};
    }
  });
  SolveSummary summary{.stop_reason = StopReason::kIterationLimit};
  for (int round = 0; round < kRounds && !control.Interruption(); ++round) {
    // The tiles' size changes, so that their borders move.
    const int side = kSide - 7 * ((kRounds - 1 - round) % 3);
    const std::vector<Tile> tiles = Tiles(extent, {side, side});
    std::vector<Plane> next(planes.size());
    std::vector<absl::StatusOr<Measurement>> energies(tiles.size());
    std::vector<Measurement> starts(tiles.size());
    ParallelFor(static_cast<int>(tiles.size()), [&](int index) {
      energies[index] = [&]() -> absl::StatusOr<Measurement> {
        const Tile tile = tiles[index];
        const Tile region = Widened(tile, kOverlap, extent);
        const std::vector<Plane> offered =
            Proposals(planes, extent, region, RandomStream(seed).Fork(round).Fork(index)).Make();
        const DisparityRange spanned = Spanned(disparity, region, range);
        CostVolume volume;
        MatchCosts(search, region, spanned, volume);
        volume = AlongPlanes(volume, spanned.least, first, offered);
        Aggregate(
            search.own.edges, kSupport, volume, [](int /*y*/) {}, [](int /*y*/) {});
        RunControl quiet;
        GIBBS_ASSIGN_OR_RETURN(
            const Model model,
            SmoothModel(volume, search.own.edges, LabelMatrix::Potts(kPlaneLabels, kPottsWeight)));
        Labeling nearest = NearestPlanes(offered, disparity, region);
        starts[index] = model.Evaluate(nearest);
        GIBBS_ASSIGN_OR_RETURN(const MrfResult picked,
                               SolveMrf(model, kSolver, std::move(nearest), quiet));
        for (int y = tile.top; y < tile.top + tile.size.height; ++y) {
          for (int x = tile.left; x < tile.left + tile.size.width; ++x)
            next[static_cast<size_t>(y) * extent.width + x] =
                offered[picked.labeling.Row(y - region.top)[x - region.left]];
        }
        return picked.summary.measurement;
      }();
    });
    const JobShare share(control, 1.0 / (kRounds - round));
    Stage stage(control, "refinement");
    const auto preview = [&] { return Thumbnail(disparity, std::identity()); };
    Measurement before;
    for (const Measurement& part : starts) before.AddEnergy(part);
    stage.Report(0, before, preview);
    planes = std::move(next);
    ForEachRow(extent, 2, [&](int y) {
      for (int x = 0; x < extent.width; ++x)
        disparity.Row(y)[x] =
            std::clamp<float>(planes[static_cast<size_t>(y) * extent.width + x].At(x, y),
                              range.least, range.greatest);
    });
    summary.measurement = {};
    for (const absl::StatusOr<Measurement>& energy : energies) {
      GIBBS_RETURN_IF_ERROR(energy.status());
      summary.measurement.AddEnergy(*energy);
    }
    control.AddIterations(1);
    stage.Report(1, summary.measurement, preview);
  }
  summary.stop_reason = control.Interruption().value_or(summary.stop_reason);
  return summary;
}

double SlantedPlanesBytes(Extent extent, int labels, int threads) {
  constexpr Extent kRegion{kSide + 2 * kOverlap, kSide + 2 * kOverlap};
  return Image::Bytes(extent, 7) +
         threads * (CostVolume::Bytes(kRegion, labels + 2 * kPlaneLabels) +
                    SmoothModelBytes(kRegion, kPlaneLabels, kSolver));
}

}  // namespace gibbs::stereo

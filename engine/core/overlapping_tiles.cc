#include "engine/core/overlapping_tiles.h"

#include <array>
#include <string>

namespace gibbs {
namespace {

constexpr std::array kAxes = {std::pair(&Extent::width, &Point::x),
                              std::pair(&Extent::height, &Point::y),
                              std::pair(&Extent::depth, &Point::z)};

}  // namespace

OverlappingTiles::OverlappingTiles(Extent whole, Extent margin, double most_bytes,
                                   absl::FunctionRef<double(Extent)> bytes)
    : whole_(whole), margin_(margin) {
  while (bytes(largest()) > most_bytes) {
    // The axis along which tiles are the most margins long.
    const auto room = [this](const auto& axis) {
      return 1.0 * (whole_.*axis.first) / (counts_.*axis.first + 1) /
             std::max(1, margin_.*axis.first);
    };
    const auto axis = std::ranges::max(kAxes, {}, room);
    if (room(axis) < 2) return;
    counts_.*axis.first += 1 + counts_.*axis.first / 16;
  }
}

Extent OverlappingTiles::largest() const {
  Extent size;
  for (const auto& [side, place] : kAxes)
    size.*side = std::min(whole_.*side, DivideRoundingUp(whole_.*side, counts_.*side) +
                                            std::min(2, counts_.*side - 1) * margin_.*side);
  return size;
}

std::vector<OverlappingTiles::Tile> OverlappingTiles::All() const {
  std::vector<Tile> tiles(counts_.pixels());
  for (int64_t index = 0; Tile & tile : tiles) {
    int64_t rest = index++;
    for (const auto& [side, place] : kAxes) {
      const int count = counts_.*side;
      const auto begin = static_cast<int>(rest % count * whole_.*side / count);
      const auto end = static_cast<int>((rest % count + 1) * whole_.*side / count);
      rest /= count;
      tile.kept.corner.*place = begin;
      tile.kept.size.*side = end - begin;
      tile.solved.corner.*place = std::max(0, begin - margin_.*side);
      tile.solved.size.*side =
          std::min(whole_.*side, end + margin_.*side) - tile.solved.corner.*place;
    }
  }
  return tiles;
}

absl::StatusOr<SolveSummary> OverlappingTiles::Solve(
    RunControl& control,
    absl::FunctionRef<absl::StatusOr<SolveSummary>(const Tile&, RunControl&)> solve,
    absl::FunctionRef<Image()> preview) const {
  std::string name = "tiles";
  Measurement start;
  SolveSummary total;
  for (int64_t left = counts_.pixels(); const Tile& tile : All()) {
    const JobShare share(control, 1.0 / static_cast<double>(left--));
    Measurement own_start;
    int stage = 0;
    RunControl own = control.Quiet([&](const Progress& progress, const auto& /*preview*/) {
      if (std::exchange(stage, progress.stage_index) == progress.stage_index) return;
      name = progress.stage;
      own_start = progress.measurement;
    });
    GIBBS_ASSIGN_OR_RETURN(const SolveSummary summary, solve(tile, own));
    control.AddIterations(own.iterations());
    start.AddEnergy(own_start);
    total.measurement.AddEnergy(summary.measurement);
    total.stop_reason = std::max(total.stop_reason, summary.stop_reason);
  }
  Stage stage(control, name);
  stage.Report(0, start, preview);
  stage.Report(1, total.measurement, preview);
  return total;
}

}  // namespace gibbs

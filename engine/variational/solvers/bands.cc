#include "engine/variational/solvers/bands.h"

#include <algorithm>
#include <optional>

namespace gibbs::variational {

Bands::Bands(Space unknown, const std::vector<Term>& terms) {
  // Solvers keep about seven times as many, which then fit a third-level cache.
  constexpr int kBandValues = 1 << 19;
  int reach = 0;
  for (const Term& term : terms) {
    const std::optional<int> own = term.map->RowReach();
    if (!own || term.penalty->by_rows() == nullptr) return;
    reach = std::max(reach, *own);
  }
  const int64_t height = std::max(int64_t{32} * std::max(1, reach),
                                  kBandValues / (int64_t{unknown.extent.width} * unknown.channels));
  if (2 * height >= unknown.extent.rows()) return;
  rows_ = unknown.extent.rows();
  height_ = static_cast<int>(height);
  reach_ = reach;
}

void Bands::ForEach(absl::FunctionRef<void(RowRange)> use, bool staggered) const {
  RowRange band;
  for (int seam = staggered ? height_ / 2 : height_; seam < rows_; seam += height_) {
    use({band.begin, seam});
    band.begin = seam;
  }
  use(band);
}

RowRange Bands::Trail(RowRange& band) const {
  band.begin = std::max(0, band.begin - reach_);
  if (band.end != RowRange().end) band.end = std::max(0, band.end - reach_);
  return band;
}

}  // namespace gibbs::variational

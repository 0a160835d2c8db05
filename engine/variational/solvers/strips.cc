#include "engine/variational/solvers/strips.h"

#include <algorithm>
#include <optional>

namespace gibbs::variational {

Strips::Strips(Space unknown, const std::vector<Term>& terms) {
  // Solvers keep about seven times as many, which then fit a third-level cache.
  constexpr int kStripValues = 1 << 19;
  int reach = 0;
  for (const Term& term : terms) {
    const std::optional<int> own = term.map->RowReach();
    if (!own || term.penalty->by_rows() == nullptr) return;
    reach = std::max(reach, *own);
  }
  const int64_t height =
      std::max(int64_t{32} * std::max(1, reach),
               kStripValues / (int64_t{unknown.extent.width} * unknown.channels));
  if (2 * height >= unknown.extent.rows()) return;
  rows_ = unknown.extent.rows();
  height_ = static_cast<int>(height);
  reach_ = reach;
}

void Strips::ForEach(absl::FunctionRef<void(RowRange)> use, bool staggered) const {
  RowRange strip;
  for (int seam = staggered ? height_ / 2 : height_; seam < rows_; seam += height_) {
    use({strip.begin, seam});
    strip.begin = seam;
  }
  use(strip);
}

RowRange Strips::Trail(RowRange& strip) const {
  strip.begin = std::max(0, strip.begin - reach_);
  if (strip.end != RowRange().end) strip.end = std::max(0, strip.end - reach_);
  return strip;
}

}  // namespace gibbs::variational

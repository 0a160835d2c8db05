#pragma once

#include <absl/functional/function_ref.h>

#include <algorithm>
#include <string_view>
#include <vector>

#include "engine/core/driver.h"
#include "engine/core/parallel.h"
#include "engine/core/status.h"

namespace gibbs {

// A problem whose terms are local in space, and whose solver would need more memory than this, is
// solved in overlapping tiles. They follow from the sizes alone, so results do not depend on the
// machine.
inline constexpr double kTileBytes = 1 << 30;

// A part of an image or a volume.
struct Cuboid {
  Point corner;
  Extent size;
};

class OverlappingTiles {
 public:
  struct Tile {
    Cuboid kept;
    Cuboid solved;  // With a margin, across which the effect of a false border dies away.
  };

  // The fewest tiles for which `bytes(size with margins)` is at most `most_bytes`, unless they
  // would be narrower than their margins. `margin` has a size for each axis.
  OverlappingTiles(Extent whole, Extent margin, double most_bytes,
                   absl::FunctionRef<double(Extent)> bytes);

  bool single() const { return counts_.pixels() == 1; }
  Extent largest() const;
  std::vector<Tile> All() const;

  // Solves each tile in turn, with a control of its own. Their last stages are reported as one,
  // with the sum of their energies.
  absl::StatusOr<SolveSummary> Solve(
      RunControl& control,
      absl::FunctionRef<absl::StatusOr<SolveSummary>(const Tile&, RunControl&)> solve,
      absl::FunctionRef<Image()> preview) const;

 private:
  Extent whole_;
  Extent margin_;
  Extent counts_{1, 1, 1};
};

// Copies a box of `from` to a place in `to`, which has the same channels.
template <class T>
void CopyBox(const Planes<T>& from, Cuboid box, Point place, Planes<T>& to) {
  if (from.empty()) return;
  ForEachRow(box.size, from.channels(), [&](int row) {
    const int y = row % box.size.height;
    const int z = row / box.size.height;
    const int source = (box.corner.z + z) * from.extent().height + box.corner.y + y;
    const int target = (place.z + z) * to.extent().height + place.y + y;
    for (int channel = 0; channel < from.channels(); ++channel)
      std::copy_n(from.Row(source, channel) + box.corner.x, box.size.width,
                  to.Row(target, channel) + place.x);
  });
}

// Empty planes stay empty.
template <class T>
Planes<T> Crop(const Planes<T>& whole, Cuboid box) {
  if (whole.empty()) return {};
  Planes<T> part(box.size, whole.channels());
  CopyBox(whole, box, {}, part);
  return part;
}

// Copies what is kept of a tile's result, unless that is empty. The first makes `whole`.
template <class T>
void Paste(const Planes<T>& part, const OverlappingTiles::Tile& tile, Extent extent,
           Planes<T>& whole) {
  if (part.empty()) return;
  if (whole.empty()) whole = Planes<T>(extent, part.channels());
  const Point to = tile.kept.corner;
  const Point first = tile.solved.corner;
  CopyBox(part, {{to.x - first.x, to.y - first.y, to.z - first.z}, tile.kept.size}, to, whole);
}

}  // namespace gibbs

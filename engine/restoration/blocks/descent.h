#pragma once

#include <vector>

#include "engine/core/driver.h"
#include "engine/core/parallel.h"
#include "engine/core/tiles.h"

namespace gibbs::restoration {

// One energy, before and after a step that minimises it exactly.
struct Descent {
  Measurement start;
  Measurement end;

  // Of an independent part of the problem, whose energy counts in multiples of `unit`.
  void Add(const Descent& part, double unit = 1) {
    start.AddEnergy({unit * part.start.data_energy, unit * part.start.prior_energy});
    end.AddEnergy({unit * part.end.data_energy, unit * part.end.prior_energy});
  }

  // The start is known only once every part has its weights, so both ends are reported together.
  void Report(RunControl& control, absl::FunctionRef<Image()> before,
              absl::FunctionRef<Image()> after) const {
    Stage stage(control, "shrinkage");
    stage.Report(0, start, before);
    control.AddIterations(1);
    stage.Report(1, end, after);
  }
};

// Calls `solve(tile)` in parallel, and adds up its descents.
template <class Solve>
Descent DescendByTiles(Extent extent, Solve solve) {
  const std::vector<Tile> tiles = Tiles(extent);
  std::vector<Descent> parts(tiles.size());
  ParallelFor(static_cast<int>(tiles.size()),
              [&](int index) { parts[index] = solve(tiles[index]); });
  Descent total;
  for (const Descent& part : parts) total.Add(part);
  return total;
}

}  // namespace gibbs::restoration

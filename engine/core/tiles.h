#pragma once

#include <absl/functional/function_ref.h>

#include "engine/core/planes.h"

namespace gibbs {

struct Tile {
  int left;
  int top;
  Extent size;
};

// Calls `use` in parallel for tiles whose planes fit the second-level cache, and adds up what it
// returns. The tiles depend on the image's size alone.
double SumOverTiles(Extent extent, absl::FunctionRef<double(Tile)> use);

// Fills a channel of `to` from `margin` pixels above and left of the tile on, mirroring the image
// at its borders.
void CopyMirrored(const Image& image, int channel, Tile tile, int margin, Image& to,
                  int to_channel);

}  // namespace gibbs

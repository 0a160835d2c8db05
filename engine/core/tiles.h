#pragma once

#include <absl/functional/function_ref.h>

#include <algorithm>
#include <vector>

#include "engine/core/planes.h"

namespace gibbs {

struct Tile {
  int left;
  int top;
  Extent size;
};

// The index in [0, size) that `at` shows when the line is mirrored at both ends.
inline int Mirror(int at, int size) {
  at = (at % (2 * size) + 2 * size) % (2 * size);
  return at < size ? at : 2 * size - 1 - at;
}

// A tile with a margin, as far as that lies inside the image.
inline Tile Widened(Tile tile, int margin, Extent image) {
  const int left = std::max(0, tile.left - margin);
  const int top = std::max(0, tile.top - margin);
  return {left,
          top,
          {std::min(image.width, tile.left + tile.size.width + margin) - left,
           std::min(image.height, tile.top + tile.size.height + margin) - top}};
}

// Tiles of nearly equal size. By default, their planes fit the second-level cache.
std::vector<Tile> Tiles(Extent extent, Extent largest = {272, 136});

// Calls `use` for those in parallel, and adds up what it returns.
double SumOverTiles(Extent extent, absl::FunctionRef<double(Tile)> use);

// Fills a channel of `to` from `margin` pixels above and left of the tile on, mirroring the image
// at its borders.
void CopyMirrored(const Image& image, int channel, Tile tile, int margin, Image& to,
                  int to_channel);

}  // namespace gibbs

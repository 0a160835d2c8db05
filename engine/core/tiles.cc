#include "engine/core/tiles.h"

#include <numeric>

#include "engine/core/parallel.h"

namespace gibbs {

std::vector<Tile> Tiles(Extent extent, Extent largest) {
  const int across = DivideRoundingUp(extent.width, largest.width);
  const int down = DivideRoundingUp(extent.height, largest.height);
  const auto edge = [](int64_t index, int count, int size) {
    return static_cast<int>(index * size / count);
  };
  std::vector<Tile> tiles(static_cast<size_t>(across) * down);
  for (int index = 0; index < across * down; ++index) {
    const int left = edge(index % across, across, extent.width);
    const int top = edge(index / across, down, extent.height);
    tiles[index] = {left,
                    top,
                    {edge(index % across + 1, across, extent.width) - left,
                     edge(index / across + 1, down, extent.height) - top}};
  }
  return tiles;
}

double SumOverTiles(Extent extent, absl::FunctionRef<double(Tile)> use) {
  const std::vector<Tile> tiles = Tiles(extent);
  std::vector<double> sums(tiles.size());
  ParallelFor(static_cast<int>(tiles.size()), [&](int index) { sums[index] = use(tiles[index]); });
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

void CopyMirrored(const Image& image, int channel, Tile tile, int margin, Image& to,
                  int to_channel) {
  const int left = tile.left - margin;
  const int begin = std::max(0, -left);
  const int end = std::min(to.width(), image.width() - left);
  for (int y = 0; y < to.rows(); ++y) {
    const float* from = image.Row(Mirror(tile.top - margin + y, image.rows()), channel);
    float* row = to.Row(y, to_channel);
    for (int x = 0; x < begin; ++x) row[x] = from[Mirror(left + x, image.width())];
    std::copy(from + (left + begin), from + (left + end), row + begin);
    for (int x = end; x < to.width(); ++x) row[x] = from[Mirror(left + x, image.width())];
  }
}

}  // namespace gibbs

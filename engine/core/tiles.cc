#include "engine/core/tiles.h"

#include <numeric>

#include "engine/core/parallel.h"

namespace gibbs {
namespace {

constexpr Extent kLargestTile{272, 136};

int Mirror(int at, int size) {
  at = (at % (2 * size) + 2 * size) % (2 * size);
  return at < size ? at : 2 * size - 1 - at;
}

}  // namespace

double SumOverTiles(Extent extent, absl::FunctionRef<double(Tile)> use) {
  const int across = DivideRoundingUp(extent.width, kLargestTile.width);
  const int down = DivideRoundingUp(extent.height, kLargestTile.height);
  const auto edge = [](int64_t index, int count, int size) {
    return static_cast<int>(index * size / count);
  };
  std::vector<double> sums(static_cast<size_t>(across) * down);
  ParallelFor(across * down, [&](int index) {
    const int left = edge(index % across, across, extent.width);
    const int top = edge(index / across, down, extent.height);
    sums[index] = use({left,
                       top,
                       {edge(index % across + 1, across, extent.width) - left,
                        edge(index / across + 1, down, extent.height) - top}});
  });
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

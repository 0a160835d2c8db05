#include "engine/restoration/learnt/network.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "engine/core/parallel.h"
#include "engine/core/tiles.h"
#include "engine/restoration/learnt/layers.h"

namespace gibbs::restoration {
namespace {

// The shape of the networks, as in tests/bench/train_prior.py.
constexpr int kEndChannels = 16;
constexpr int kFineChannels = 32;
constexpr int kCoarseChannels = 64;
// Residual blocks on the way down, at the bottom, and on the way up.
using BlockCounts = std::array<int, 5>;
constexpr BlockCounts kLumaBlocks = {1, 1, 2, 1, 2};
constexpr BlockCounts kChromaBlocks = {0, 0, 1, 1, 1};

// Tiles are counted in pixels of the coarsest level, which have this side. The features of the
// largest fit a last-level cache.
constexpr int kCoarseSide = 8;
constexpr Extent kLargestTile{96, 64};
constexpr int kTileMargin = 4;

// Training has seen no detail of more than about this many times the greatest level.
constexpr float kGreatestContrast = 100;

Extent CoarseExtent(Extent image) {
  return {DivideRoundingUp(image.width, kCoarseSide), DivideRoundingUp(image.height, kCoarseSide)};
}

Extent Times(int factor, Extent extent) { return {factor * extent.width, factor * extent.height}; }

// Features need two halves of this size. The second serves the coarser levels in between.
size_t HalfOfRoom(Extent coarse) {
  return std::max(FeatureMap::Size(Times(4, coarse), kFineChannels),
                  FeatureMap::Size(Times(2, coarse), kCoarseChannels) +
                      std::max(FeatureMap::Size(Times(2, coarse), kCoarseChannels),
                               2 * FeatureMap::Size(coarse, kCoarseChannels)));
}

size_t RoomFor(Extent image) {
  const Extent coarse = CoarseExtent(image);
  return 2 * HalfOfRoom({std::min(coarse.width, kLargestTile.width + 2 * kTileMargin),
                         std::min(coarse.height, kLargestTile.height + 2 * kTileMargin)});
}

// The features of one level, and the hidden ones of its residual blocks.
struct Level {
  void RunBlocks(int count, LayerSequence& layers) const {
    const FeatureMap inner = Hidden();
    for (int block = 0; block < count; ++block) {
      layers.Convolve(features, LayerEnd::kRectify, inner);
      layers.Convolve(inner, LayerEnd::kAdd, features);
    }
  }
  FeatureMap Hidden() const { return {spare, features.extent(), features.channels()}; }
  Level Coarser() const {
    const Extent half{features.extent().width / 2, features.extent().height / 2};
    return {{spare, half, kCoarseChannels}, spare + FeatureMap::Size(half, kCoarseChannels)};
  }

  FeatureMap features;
  float* spare;
};

// From the input in the fine level's hidden features to the output there.
void RunLayers(const Level& fine, const BlockCounts& blocks, LayerSequence& layers) {
  layers.Convolve(fine.Hidden().First(kEndChannels), LayerEnd::kStore, fine.features);
  fine.RunBlocks(blocks[0], layers);
  const Level middle = fine.Coarser();
  layers.Halve(fine.features, middle.features);
  middle.RunBlocks(blocks[1], layers);
  const Level coarse = middle.Coarser();
  layers.Halve(middle.features, coarse.features);
  coarse.RunBlocks(blocks[2], layers);
  layers.AddDoubled(coarse.features, middle.features);
  middle.RunBlocks(blocks[3], layers);
  layers.AddDoubled(middle.features, fine.features);
  fine.RunBlocks(blocks[4], layers);
  layers.Convolve(fine.features, LayerEnd::kStore, fine.Hidden().First(kEndChannels));
}

// The image's column or row that each of a tile's shows, along one axis. An image that ends within
// a coarse pixel is mirrored there.
struct TileAxis {
  TileAxis(int start, int size, bool flipped, int image_size) : shown(size), inside(size) {
    for (int at = 0; at < size; ++at) {
      inside[at] = start + (flipped ? size - 1 - at : at);
      shown[at] = Mirror(inside[at], image_size);
    }
  }

  std::vector<int> shown;
  std::vector<int> inside;  // Before that mirroring.
};

// Channels 4 p to 4 p + 3 are the cell's pixels in plane p, and the last four the levels.
void FillInput(const NetworkInput& input, const TileAxis& across, const TileAxis& down,
               const FeatureMap& cells) {
  const Extent extent = cells.extent();
  const int planes = static_cast<int>(input.planes.size());
  const auto read = [&](const Image& plane, int y, int x) {
    const float* above = plane.Row(down.shown[2L * y]);
    const float* below = plane.Row(down.shown[2L * y + 1]);
    const int left = across.shown[2L * x];
    const int right = across.shown[2L * x + 1];
    return std::array{above[left], above[right], below[left], below[right]};
  };
  const auto mean = [](const std::array<float, 4>& cell) {
    return (cell[0] + cell[1] + cell[2] + cell[3]) / 4;
  };
  Image means({extent.width + 2, extent.height}, planes);
  ForEachRow(extent, 4 * planes, [&](int y) {
    for (int plane = 0; plane < planes; ++plane) {
      float* row = means.Row(y, plane);
      for (int x = 0; x < extent.width; ++x) row[x + 1] = mean(read(*input.planes[plane], y, x));
      row[0] = row[1];
      row[extent.width + 1] = row[extent.width];
    }
  });
  const bool varies = input.gains != nullptr && !input.gains->empty();
  const float limit = kGreatestContrast * std::ranges::max(input.levels);
  ForEachRow(extent, kEndChannels, [&](int y) {
    std::vector<float> around(static_cast<size_t>(planes) * extent.width);
    for (int plane = 0; plane < planes; ++plane) {
      float* __restrict sums = &around[static_cast<size_t>(plane) * extent.width];
      for (const int near : {std::max(0, y - 1), y, std::min(extent.height - 1, y + 1)}) {
        const float* row = means.Row(near, plane);
        for (int x = 0; x < extent.width; ++x) sums[x] += (row[x] + row[x + 1] + row[x + 2]) / 9;
      }
    }
    for (int x = 0; x < extent.width; ++x) {
      std::array<std::array<float, 4>, 4> cell{};
      for (int plane = 0; plane < planes; ++plane) {
        cell[plane] = read(*input.planes[plane], y, x);
        for (float& value : cell[plane])
          value = std::min(std::max(value - around[plane * extent.width + x], -limit), limit);
      }
      const float gain = varies ? std::sqrt(std::max(0.0F, mean(read(*input.gains, y, x)))) : 1;
      std::ranges::transform(input.levels, cell[3].begin(), [=](float own) { return gain * own; });
      std::memcpy(cells.At(y, x), cell.data(), sizeof(cell));
    }
  });
}

// Adds a share of the output to the part `kept` of the changes.
void AddOutput(const FeatureMap& cells, const TileAxis& across, const TileAxis& down, Tile kept,
               float share, std::vector<Image>& changes) {
  const int width = static_cast<int>(across.inside.size());
  const int right = std::min(changes[0].width(), kept.left + kept.size.width);
  const int bottom = std::min(changes[0].rows(), kept.top + kept.size.height);
  ForEachRow({width, static_cast<int>(down.inside.size())}, 2, [&](int y) {
    const int row = down.inside[y];
    for (int plane = 0; plane < std::ssize(changes) && row >= kept.top && row < bottom; ++plane) {
      float* sums = changes[plane].Row(row);
      const float* values = cells.At(y / 2, 0) + (4 * plane + 2 * (y % 2));
      for (int x = 0; x < width; ++x) {
        if (const int column = across.inside[x]; column >= kept.left && column < right)
          sums[column] += share * values[x / 2 * kFineChannels + x % 2];
      }
    }
  });
}

Tile InPixels(Tile coarse) {
  return {kCoarseSide * coarse.left, kCoarseSide * coarse.top, Times(kCoarseSide, coarse.size)};
}

}  // namespace

std::vector<Image> PredictChanges(Network network, const NetworkInput& input, Views views) {
  const Extent image = input.planes[0]->extent();
  const bool chroma = network == Network::kNoiseChroma || network == Network::kJpegChroma;
  std::vector<Image> changes(chroma ? 2 : 1);
  for (Image& change : changes) change = Image(image, 1);
  Buffer<float> room(RoomFor(image));
  LayerSequence layers;
  for (const Tile kept : Tiles(CoarseExtent(image), kLargestTile)) {
    const Tile coarse = Widened(kept, kTileMargin, CoarseExtent(image));
    const Tile seen = InPixels(coarse);
    for (int view = views.first; view < views.first + views.count; ++view) {
      const TileAxis across(seen.left, seen.size.width, view % 2 == 1, image.width);
      const TileAxis down(seen.top, seen.size.height, (view + 1) % 4 >= 2, image.height);
      const Level fine{{room.data(), Times(4, coarse.size), kFineChannels},
                       room.data() + HalfOfRoom(coarse.size)};
      FillInput(input, across, down, fine.Hidden());
      layers.Start(WeightsOf(network));
      RunLayers(fine, chroma ? kChromaBlocks : kLumaBlocks, layers);
      AddOutput(fine.Hidden(), across, down, InPixels(kept), 1.0F / views.count, changes);
    }
  }
  return changes;
}

double PredictionBytes(Extent extent) {
  // The cells' means take a twentieth of the features' room.
  return sizeof(float) *
         (1.1 * static_cast<double>(RoomFor(extent)) + LayerSequence::kMatrixValues);
}

}  // namespace gibbs::restoration

#include "engine/core/holes.h"

#include <vector>

#include "engine/core/block_means.h"
#include "engine/core/parallel.h"

namespace gibbs {
namespace {

const float* WeightsOf(const Image& weights, int row, int channel) {
  return weights.Row(row, channel % weights.channels());
}

// Calls `use(row, channel, known)` for each row of a channel that has a hole.
template <class Use>
void ForEachRowWithHoles(const Image& weights, int channels, Use use) {
  ForEachRow(weights.extent(), 4 * channels, [&](int row) {
    for (int channel = 0; channel < channels; ++channel) {
      const float* known = WeightsOf(weights, row, channel);
      if (std::count(known, known + weights.width(), 0.0F) > 0) use(row, channel, known);
    }
  });
}

// The means of the known values over blocks of two a side, and each block's share of known values.
std::pair<Image, Image> Halve(const Image& weights, const Image& image) {
  constexpr Extent kBlock{2, 2, 2};
  const int width = image.width();
  Image shares = BlockMeans(image.extent(), weights.channels(), kBlock,
                            [&](int row, int channel, float* sums) {
                              const float* known = weights.Row(row, channel);
                              for (int x = 0; x < width; ++x) sums[x] += known[x] > 0 ? 1 : 0;
                            });
  Image means =
      BlockMeans(image.extent(), image.channels(), kBlock, [&](int row, int channel, float* sums) {
        const float* known = WeightsOf(weights, row, channel);
        const float* values = image.Row(row, channel);
        for (int x = 0; x < width; ++x) sums[x] += known[x] > 0 ? values[x] : 0;
      });
  ForEachRow(means.extent(), means.channels(), [&](int row) {
    for (int channel = 0; channel < means.channels(); ++channel) {
      float* values = means.Row(row, channel);
      std::transform(values, values + means.width(), WeightsOf(shares, row, channel), values,
                     [](float mean, float share) { return share > 0 ? mean / share : 0; });
    }
  });
  return {std::move(means), std::move(shares)};
}

// Replaces each hole with the mean of the 3 x 3 pixels or 3 x 3 x 3 voxels around it.
void SmoothHoles(const Image& weights, Image& image) {
  const Extent extent = image.extent();
  const Image before = image.Clone();
  const int reach = extent.depth > 1 ? 1 : 0;
  const float share = 1 / static_cast<float>(9 * (2 * reach + 1));
  ForEachRowWithHoles(weights, image.channels(), [&](int row, int channel, const float* known) {
    std::vector<float> columns(extent.width + 2);
    for (int dz = -reach; dz <= reach; ++dz) {
      for (int dy = -1; dy <= 1; ++dy) {
        const int z = std::clamp(row / extent.height + dz, 0, extent.depth - 1);
        const int y = std::clamp(row % extent.height + dy, 0, extent.height - 1);
        const float* values = before.Row(z * extent.height + y, channel);
        for (int x = 0; x < extent.width; ++x) columns[x + 1] += share * values[x];
      }
    }
    columns.front() = columns[1];
    columns.back() = columns[extent.width];
    float* values = image.Row(row, channel);
    for (int x = 0; x < extent.width; ++x)
      values[x] = known[x] > 0 ? values[x] : columns[x] + columns[x + 1] + columns[x + 2];
  });
}

}  // namespace

// The known values' means over blocks of two a side make a smaller problem, whose solution is
// enlarged and then smoothed.
void FillHoles(const Image& weights, Image& image) {
  constexpr int kSmoothingRounds = 3;
  const Extent extent = image.extent();
  std::pair<Image, Image> halved = Halve(weights, image);
  Image& coarse = halved.first;
  if (coarse.extent().pixels() > 1) FillHoles(halved.second, coarse);
  ForEachRowWithHoles(weights, image.channels(), [&](int row, int channel, const float* known) {
    const float* means = coarse.Row(
        row / extent.height / 2 * coarse.extent().height + row % extent.height / 2, channel);
    float* values = image.Row(row, channel);
    for (int x = 0; x < extent.width; ++x) values[x] = known[x] > 0 ? values[x] : means[x / 2];
  });
  halved = {};
  for (int round = 0; round < kSmoothingRounds; ++round) SmoothHoles(weights, image);
}

}  // namespace gibbs

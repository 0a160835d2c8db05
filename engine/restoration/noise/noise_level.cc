#include "engine/restoration/noise/noise_level.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <vector>

#include "engine/core/dct.h"
#include "engine/core/opencv_view.h"
#include "engine/core/parallel.h"
#include "engine/core/quantile.h"
#include "engine/variational/operators/blur.h"

namespace gibbs::restoration {
namespace {

constexpr int kSide = 8;
constexpr int kMaxBlocks = 1024;
constexpr int kFirstFineFrequency = 6;  // Horizontal plus vertical.
constexpr int kCoarseCount = kFirstFineFrequency * (kFirstFineFrequency + 1) / 2 - 1;
constexpr int kFineCount = kSide * kSide - 1 - kCoarseCount;

using Block = std::array<double, size_t{kSide} * kSide>;  // Row by row.

struct BlockPower {
  double coarse = 0;  // Mean squares of coefficients.
  double fine = 0;
  bool clipped = false;
  double known = 1;  // The share of its values.
};

// The orthonormal DCT of the columns less `offset`, transposed: twice makes the two-dimensional
// transform.
Block TransformAndTranspose(const Block& block, double offset = 0) {
  Block result{};
  for (int x = 0; x < kSide; ++x) {
    for (int y = 0; y < kSide; ++y) {
      for (int frequency = 0; frequency < kSide; ++frequency) {
        result[x * kSide + frequency] +=
            (block[y * kSide + x] - offset) * kDctBasis<kSide>[frequency][y];
      }
    }
  }
  return result;
}

BlockPower MeasureBlock(const Image& image, const Image& weights, int channel, int top, int left) {
  Block block;
  for (int y = 0; y < kSide; ++y)
    std::copy_n(image.Row(top + y, channel) + left, kSide, &block[size_t{kSide} * y]);
  const auto [least, greatest] = std::ranges::minmax_element(block);
  const auto count = [&](double value) { return std::ranges::count(block, value); };
  // Noise rarely repeats its extremes; saturated or blank areas do, and hide the noise.
  constexpr int kMostRepeats = 3;
  BlockPower power{.clipped = std::max(count(*least), count(*greatest)) > kMostRepeats};
  const Block coefficients = TransformAndTranspose(TransformAndTranspose(block, *least));
  for (int v = 0; v < kSide; ++v) {
    for (int u = v == 0 ? 1 : 0; u < kSide; ++u) {
      const double square = coefficients[v * kSide + u] * coefficients[v * kSide + u];
      u + v < kFirstFineFrequency ? power.coarse += square / kCoarseCount
                                  : power.fine += square / kFineCount;
    }
  }
  if (weights.empty()) return power;
  power.known =
      cv::mean(AsMat(weights, channel % weights.channels())(cv::Rect(left, top, kSide, kSide)))[0];
  power.fine /= std::max(0.01, power.known);
  return power;
}

NoiseLevel FromBlocks(const Image& image, const Image& weights, int channel) {
  const Extent extent = image.extent();
  const int64_t across = extent.width / (kSide / 2) - 1;  // Blocks overlap by half.
  const int64_t down = extent.height / (kSide / 2) - 1;
  const int64_t total = across * down * extent.depth;
  std::vector<BlockPower> blocks(std::min<int64_t>(total, kMaxBlocks));
  ForEachRow({kSide * kSide, static_cast<int>(blocks.size())}, kSide, [&](int64_t i) {
    // Evenly spread rows, and columns by the golden ratio, so no pattern of the image is favoured.
    const int64_t line = i * total / std::ssize(blocks) / across;
    const double column = std::fmod(static_cast<double>(i) * std::numbers::phi, 1.0);
    const int64_t left = total > kMaxBlocks
                             ? static_cast<int64_t>(column * static_cast<double>(across))
                             : i % across;
    blocks[i] =
        MeasureBlock(image, weights, channel,
                     static_cast<int>(line / down * extent.height + line % down * kSide / 2),
                     static_cast<int>(left * kSide / 2));
  });
  NoiseLevel level;
  // A few blocks, such as those around a hot pixel, count for no more than other strong edges.
  std::vector<double> details(blocks.size());
  std::ranges::transform(blocks, details.begin(),
                         [](const BlockPower& block) { return std::sqrt(block.coarse); });
  const double strong = Quantile(details, 0.98);
  for (const double detail : details)
    level.detail +=
        (strong > 0 ? std::min(detail, 2 * strong) : detail) / static_cast<double>(blocks.size());
  // Filled values are smooth, so only the blocks that have the fewest are compared.
  std::vector<double> shares(blocks.size());
  std::ranges::transform(blocks, shares.begin(), &BlockPower::known);
  std::erase_if(blocks, [enough = Quantile(shares, 0.75)](const BlockPower& block) {
    return block.known < enough;
  });
  const auto usable = std::ranges::count(blocks, false, &BlockPower::clipped);
  if (usable * 4 >= std::ssize(blocks))
    std::erase_if(blocks, [](const BlockPower& b) { return b.clipped; });
  std::ranges::sort(blocks, {}, &BlockPower::coarse);
  std::vector<double> fine(std::max(std::min<size_t>(blocks.size(), 16), blocks.size() / 6));
  for (size_t i = 0; i < fine.size(); ++i) fine[i] = blocks[i].fine;
  // The median of a chi-square with k degrees is about k (1 - 2 / 9k)^3.
  level.sigma = std::sqrt(Quantile(fine, 0.5) / std::pow(1 - 2.0 / (9 * kFineCount), 3));
  return level;
}

// For images too narrow for a block: the median difference between neighbours.
NoiseLevel FromDifferences(const Image& image, int channel) {
  constexpr size_t kMaxSamples = 1 << 16;
  std::vector<double> differences;
  for (int row = 0; row < image.rows() && differences.size() < kMaxSamples; ++row) {
    const float* values = image.Row(row, channel);
    for (int x = 0; x < image.width() && differences.size() < kMaxSamples; ++x) {
      if (x > 0) differences.push_back(std::abs(double{values[x]} - values[x - 1]));
      if (row > 0)
        differences.push_back(std::abs(double{values[x]} - image.Row(row - 1, channel)[x]));
    }
  }
  constexpr double kMedianPerSigma = 0.6745 * std::numbers::sqrt2;
  const double sigma = Quantile(differences, 0.5) / kMedianPerSigma;
  return {sigma, 2 * sigma};
}

}  // namespace

NoiseLevel EstimateNoise(const Image& image, const Image& weights) {
  const bool has_blocks = std::min(image.width(), image.extent().height) >= kSide;
  std::vector<NoiseLevel> levels(image.channels());
  ParallelFor(image.channels(), [&](int channel) {
    levels[channel] =
        has_blocks ? FromBlocks(image, weights, channel) : FromDifferences(image, channel);
  });
  NoiseLevel mean;
  for (const NoiseLevel& level : levels) {
    mean.sigma += level.sigma * level.sigma / image.channels();
    mean.detail += level.detail / image.channels();
  }
  mean.sigma = std::sqrt(mean.sigma);
  return mean;
}

double EstimateGain(const Image& image, const Image& weights, double magnitude) {
  const auto tiny = static_cast<float>(std::max(1e-30, 1e-9 * magnitude));
  Image scaled = variational::BoxMean(image, image.extent().depth > 1 ? 2 : 4);
  ForEachRow(image.extent(), image.channels(), [&](int row) {
    for (int channel = 0; channel < image.channels(); ++channel) {
      float* means = scaled.Row(row, channel);
      std::transform(
          means, means + image.width(), image.Row(row, channel), means,
          [=](float mean, float value) { return (value - mean) / std::sqrt(mean + tiny); });
    }
  });
  return std::max<double>(tiny, std::pow(EstimateNoise(scaled, weights).sigma, 2));
}

}  // namespace gibbs::restoration

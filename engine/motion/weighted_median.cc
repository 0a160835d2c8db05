#include "engine/motion/weighted_median.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <opencv2/imgproc.hpp>
#include <vector>

#include "engine/core/opencv_view.h"
#include "engine/core/parallel.h"
#include "engine/core/tiles.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/motion/weighted_median.cc"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::motion::HWY_NAMESPACE {

GIBBS_USE_SIMD_VOCABULARY;

namespace {

struct Neighbor {
  ptrdiff_t offset;
  float exponent;
};

// The least sample at or below which half the weight lies, by bisection to a thousandth of the
// range.
HWY_INLINE Floats Median(const float* centre, const std::vector<Neighbor>& neighbors,
                         const float* weights, Floats half, float* samples) {
  constexpr float kCloseEnough = 0.004F;
  const int count = static_cast<int>(neighbors.size());
  Floats low = Load(centre);
  Floats high = low;
  for (int at = 0; at < count; ++at) {
    const Floats sample = Load(centre + neighbors[at].offset);
    Store(sample, samples + at * kFloatLanes);
    low = hn::Min(low, sample);
    high = hn::Max(high, sample);
  }
  for (int round = 0; round < 12 && !hn::AllTrue(kFloats, high - low < Splat(kCloseEnough));
       ++round) {
    const Floats middle = (low + high) * Splat(0.5F);
    std::array<Floats, 4> below;
    below.fill(Splat(0));
    for (int at = 0; at < count; at += 4) {
      for (int i = 0; i < 4; ++i) {
        const int index = (at + i) * kFloatLanes;
        below[i] =
            below[i] + hn::IfThenElseZero(Load(samples + index) <= middle, Load(weights + index));
      }
    }
    const auto enough = (below[0] + below[1]) + (below[2] + below[3]) >= half;
    high = hn::IfThenElse(enough, middle, high);
    low = hn::IfThenElse(enough, low, middle);
  }
  Floats median = high;
  for (int at = 0; at < count; ++at) {
    const Floats sample = Load(samples + at * kFloatLanes);
    median = hn::Min(median, hn::IfThenElse(sample >= low, sample, high));
  }
  return median;
}

}  // namespace

void WeightedMedianOfTile(const Image& values, const Image& guide, const Image& trust,
                          const MedianWindow& window, Tile tile, Image& result) {
  const int radius = window.radius;
  const int colours = guide.channels();
  Image planes({RoundUp(tile.size.width, kFloatLanes) + 2 * radius, tile.size.height + 2 * radius},
               1 + colours + values.channels());
  CopyMirrored(trust, 0, tile, radius, planes, 0);
  for (int channel = 0; channel < colours; ++channel)
    CopyMirrored(guide, channel, tile, radius, planes, 1 + channel);
  for (int channel = 0; channel < values.channels(); ++channel)
    CopyMirrored(values, channel, tile, radius, planes, 1 + colours + channel);
  const ptrdiff_t stride = planes.stride();
  // A slanted lattice, which meets every row and column.
  const int skew = static_cast<int>(std::lround(std::sqrt(window.sparsity)));
  std::vector<Neighbor> neighbors;
  for (int dy = -radius; dy <= radius; ++dy) {
    for (int dx = -radius; dx <= radius; ++dx) {
      if (dx * dx + dy * dy > radius * (radius + 1) || (dx + skew * dy) % window.sparsity != 0)
        continue;
      neighbors.push_back({dy * stride * planes.channels() + dx,
                           static_cast<float>(dx * dx + dy * dy) /
                               (2 * window.spatial_deviation * window.spatial_deviation)});
    }
  }
  const size_t slots = RoundUp<size_t>(neighbors.size(), 4) * kFloatLanes;
  Buffer<float> weights(slots);
  Buffer<float> samples(slots);
  const Floats per_square =
      Splat(1 / (2 * colours * window.colour_deviation * window.colour_deviation));
  Image line({tile.size.width, 1}, values.channels());
  for (int y = 0; y < tile.size.height; ++y) {
    ThrowIfCancelled();
    for (int x = 0; x < tile.size.width; x += kFloatLanes) {
      const float* centre = planes.Row(radius + y) + radius + x;
      Floats total = Splat(0);
      for (int at = 0; const auto [offset, exponent] : neighbors) {
        Floats square = Splat(0);
        for (const float* colour = centre + stride; colour <= centre + colours * stride;
             colour += stride) {
          const Floats difference = Load(colour + offset) - Load(colour);
          square = hn::MulAdd(difference, difference, square);
        }
        // (1 + e / 4)^-4 is near exp(-e), and never 0.
        Floats weight = hn::ApproximateReciprocal(
            hn::MulAdd(hn::MulAdd(square, per_square, Splat(exponent)), Splat(0.25F), Splat(1)));
        weight = weight * weight;
        weight = weight * weight * Load(centre + offset);
        Store(weight, &weights[kFloatLanes * at++]);
        total = total + weight;
      }
      for (int channel = 0; channel < values.channels(); ++channel) {
        Store(Median(centre + (1 + colours + channel) * stride, neighbors, weights.data(),
                     total * Splat(0.5F), samples.data()),
              line.Row(0, channel) + x);
      }
    }
    for (int channel = 0; channel < values.channels(); ++channel)
      std::copy_n(line.Row(0, channel), tile.size.width,
                  result.Row(tile.top + y, channel) + tile.left);
  }
}

}  // namespace gibbs::motion::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::motion {

HWY_EXPORT(WeightedMedianOfTile);

Image WeightedMedian(const Image& values, const Image& guide, const Image& trust,
                     const MedianWindow& window) {
  Image result(values.extent(), values.channels());
  const std::vector<Tile> tiles = Tiles(values.extent(), {256, 64});
  ParallelFor(static_cast<int>(tiles.size()), [&](int index) {
    HWY_DYNAMIC_DISPATCH(WeightedMedianOfTile)(values, guide, trust, window, tiles[index], result);
  });
  return result;
}

Image Median3x3(const Image& values) {
  Image result(values.extent(), values.channels());
  ParallelFor(values.channels(), [&](int channel) {
    cv::medianBlur(AsMat(values, channel), AsMat(result, channel), 3);
  });
  return result;
}

}  // namespace gibbs::motion
#endif

#pragma once

#include <cstdint>
#include <vector>

#include "engine/core/parallel.h"
#include "engine/core/status.h"

namespace gibbs::labeling {

// Pixels to learn from: their bands, and a weight of 1, or 0 for those to leave out.
struct Samples {
  Image values;
  Image weight;
};

// The mean and standard deviation of each band, with its values clamped to their usual range. A
// constant band has a deviation of 1.
struct BandScale {
  std::vector<double> mean;
  std::vector<double> deviation;
};

// An error, after `prefix`, unless every value is finite and its square fits single precision.
absl::Status CheckLearnable(absl::string_view prefix, const Image& image);

BandScale MeasureBands(const Samples& samples);

// Clamps each band to its usual range, widened by twice its width either way. No class is that far
// from the others, but a hot pixel would take one.
void ClampOutliers(Samples& samples);

struct PixelPosition {
  int row;
  int x;
};

// Up to `most` of the pixels for which `chosen(row, x)` holds, evenly spread through them.
template <class Chosen>
std::vector<PixelPosition> PickPixels(Extent extent, int most, Chosen chosen) {
  std::vector<int> counts(extent.rows());
  ForEachRow(extent, 1, [&](int row) {
    int count = 0;
    for (int x = 0; x < extent.width; ++x) count += chosen(row, x) ? 1 : 0;
    counts[row] = count;
  });
  int64_t total = 0;
  for (const int count : counts) total += count;
  const int64_t wanted = std::min<int64_t>(total, most);
  std::vector<PixelPosition> picked;
  picked.reserve(wanted);
  // One from each of `wanted` equal runs, at a varying place, so that no column is favoured.
  const auto next_rank = [&] {
    const int64_t index = std::ssize(picked);
    const int64_t begin = index * total / wanted;
    return begin + index * 7919 % std::max<int64_t>(1, (index + 1) * total / wanted - begin);
  };
  int64_t rank = 0;
  for (int row = 0; row < extent.rows() && std::ssize(picked) < wanted; ++row) {
    ThrowIfCancelled();
    const int64_t end = rank + counts[row];
    int64_t target = next_rank();
    for (int x = 0; x < extent.width && target < end; ++x) {
      if (!chosen(row, x) || rank++ < target) continue;
      picked.push_back({row, x});
      target = next_rank();
    }
    rank = end;
  }
  return picked;
}

Samples GatherSamples(const Image& image, const std::vector<PixelPosition>& pixels);

// From a few thousand of the pixels for which `chosen(row, x)` holds.
template <class Chosen>
BandScale EstimateBands(const Image& image, Chosen chosen) {
  return MeasureBands(GatherSamples(image, PickPixels(image.extent(), 4096, chosen)));
}

// For learning with a spatial prior from a large image: about `most` pixels in whole tiles, laid
// out with unweighted gaps between them.
Samples GatherTiles(const Samples& image, int64_t most);

// The weighted mean of each band over the 5 x 5 pixels around each pixel of a slice.
Image LocalMeans(const Samples& image);
// The same for one row, into bands that lie `values.stride()` apart.
void LocalMeansOfRow(const Image& values, const Image& weight, int row, float* means);

}  // namespace gibbs::labeling

// Part of the public API.
namespace gibbs {
using labeling::BandScale;
}  // namespace gibbs

#include "engine/restoration/holes.h"

#include "engine/core/parallel.h"
#include "engine/variational/blur.h"

namespace gibbs {
namespace {

// Calls `use(row, channel, values, weights)`.
template <class Use>
void ForEachLine(const Image& weights, Image& image, Use use) {
  ForEachRow(image.extent(), 2 * image.channels(), [&](int row) {
    for (int channel = 0; channel < image.channels(); ++channel)
      use(row, channel, image.Row(row, channel), weights.Row(row, channel % weights.channels()));
  });
}

}  // namespace

// The known values' means over blocks of two a side make a smaller problem, whose solution is
// enlarged and then smoothed.
void FillHoles(const Image& weights, Image& image) {
  const Extent extent = image.extent();
  const Extent half{(extent.width + 1) / 2, (extent.height + 1) / 2, (extent.depth + 1) / 2};
  Image coarse(half, image.channels());
  Image counts(half, image.channels());
  const auto coarse_row = [&](int row) {
    return row / extent.height / 2 * half.height + row % extent.height / 2;
  };
  ParallelFor(image.channels(), [&](int channel) {
    for (int row = 0; row < image.rows(); ++row) {
      ThrowIfCancelled();
      const float* known = weights.Row(row, channel % weights.channels());
      float* means = coarse.Row(coarse_row(row), channel);
      float* count = counts.Row(coarse_row(row), channel);
      for (int x = 0; x < extent.width; ++x) {
        if (known[x] > 0)
          means[x / 2] += (image.Row(row, channel)[x] - means[x / 2]) / ++count[x / 2];
      }
    }
  });
  if (half.pixels() > 1) FillHoles(counts, coarse);
  ForEachLine(weights, image, [&](int row, int channel, float* values, const float* known) {
    for (int x = 0; x < extent.width; ++x)
      values[x] = known[x] > 0 ? values[x] : coarse.Row(coarse_row(row), channel)[x / 2];
  });
  for (int round = 0; round < 3; ++round) {
    const Image smooth = BoxMean(image, 1);
    ForEachLine(weights, image, [&](int row, int channel, float* values, const float* known) {
      for (int x = 0; x < extent.width; ++x)
        values[x] = known[x] > 0 ? values[x] : smooth.Row(row, channel)[x];
    });
  }
}

}  // namespace gibbs

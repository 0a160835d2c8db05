#include "engine/restoration/jpeg/chroma.h"

#include <cmath>

#include "engine/core/arithmetic.h"
#include "engine/core/block_means.h"
#include "engine/core/parallel.h"

namespace gibbs::restoration {
namespace {

// In squared grey levels. Only strong edges of the guide are trusted, since photographs' own chroma
// is often smoother than their luma.
constexpr float kFlatVariance = 1000;

// Gives the usual factor as a constant, which lets the compiler vectorise.
template <class Use>
void WithFactor(int factor, Use use) {
  factor == 2 ? use(std::integral_constant<int, 2>()) : use(factor);
}

// A row of `small`, interpolated linearly between the centres of its samples.
void EnlargeRow(const Image& small, Subsampling by, int row, std::vector<float>& full) {
  const float position = std::clamp((row + 0.5F) / by.down - 0.5F, 0.0F, small.rows() - 1.0F);
  const int top = static_cast<int>(position);
  const int width = small.width();
  const float* above = small.Row(top);
  const float* below = small.Row(std::min(top + 1, small.rows() - 1));
  std::vector<float> line(width + 2);
  for (int x = 0; x < width; ++x) line[x + 1] = above[x] + (position - top) * (below[x] - above[x]);
  line.front() = line[1];
  line.back() = line[width];
  full.resize(static_cast<size_t>(width) * by.across);
  WithFactor(by.across, [&](auto across) {
    float* __restrict to = full.data();
    for (int x = 0; x < width; ++x) {
      for (int dx = 0; dx < across; ++dx) {
        const float offset = (dx + 0.5F) / across - 0.5F;
        to[x * across + dx] =
            line[x + 1] + std::abs(offset) * (line[offset < 0 ? x : x + 2] - line[x + 1]);
      }
    }
  });
}

// The slope of `values` against `guide` over the 3 x 3 samples around each.
Image FitSlopes(const Image& values, const Image& guide) {
  const int width = values.width();
  Image slopes(values.extent(), 1);
  ForEachRow(values.extent(), 16, [&](int row) {
    float* __restrict slope = slopes.Row(row);
    for (int x = 1; x + 1 < width && row > 0 && row + 1 < values.rows(); ++x) {
      float guide_sum = 0;
      float value_sum = 0;
      float squares = 0;
      float products = 0;
      for (int dy = -1; dy <= 1; ++dy) {
        for (int dx = -1; dx <= 1; ++dx) {
          const float level = guide.Row(row + dy)[x + dx];
          const float value = values.Row(row + dy)[x + dx];
          guide_sum += level;
          value_sum += value;
          squares += level * level;
          products += level * value;
        }
      }
      slope[x] = (9 * products - guide_sum * value_sum) /
                 (std::abs(9 * squares - guide_sum * guide_sum) + 81 * kFlatVariance);
    }
  });
  return slopes;
}

// full += the enlarged `small`.
void AddEnlarged(const Image& small, Subsampling by, Image& full) {
  ForEachRow(full.extent(), 2, [&](int row) {
    std::vector<float> line;
    EnlargeRow(small, by, row, line);
    std::transform(full.Row(row), full.Row(row) + full.width(), line.begin(), full.Row(row),
                   std::plus());
  });
}

}  // namespace

Image Subsample(const Image& full, int channel, Subsampling by, Extent extent) {
  const auto add_row = [&](int row, int /*channel*/, float* sums) {
    std::transform(sums, sums + full.width(), full.Row(row, channel), sums, std::plus());
  };
  return BlockMeans(full.extent(), 1, {by.across, by.down}, add_row, extent);
}

Image EnlargeChroma(const Image& small, Subsampling subsampling, const Image& guide,
                    Extent extent) {
  Image full(extent, 1);
  if (!guide.empty()) {
    const Image small_guide = Subsample(guide, 0, subsampling, small.extent());
    const Image slopes = FitSlopes(small, small_guide);
    ForEachRow(extent, 4, [&](int row) {
      std::vector<float> slope;
      std::vector<float> coarse;
      EnlargeRow(slopes, subsampling, row, slope);
      EnlargeRow(small_guide, subsampling, row, coarse);
      for (int x = 0; x < extent.width; ++x)
        full.Row(row)[x] = slope[x] * (guide.Row(row)[x] - coarse[x]);
    });
  }
  AddEnlarged(small, subsampling, full);
  // Interpolation blurs, so what the means then lack is added back.

  Image lack = small.Clone();
  BlendInto(Subsample(full, 0, subsampling, small.extent()), kSubtract, lack);
  AddEnlarged(lack, subsampling, full);
  return full;
}

}  // namespace gibbs::restoration

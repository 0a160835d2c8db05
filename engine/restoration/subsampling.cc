#include "engine/restoration/subsampling.h"

#include <cmath>

#include "engine/core/block_means.h"
#include "engine/core/parallel.h"

namespace gibbs::restoration {
namespace {

// Gives the usual factor as a constant, which lets the compiler vectorise.
template <class Use>
void WithFactor(int factor, Use use) {
  factor == 2 ? use(std::integral_constant<int, 2>()) : use(factor);
}

}  // namespace

Image Subsample(const Image& full, int channel, Subsampling by, Extent extent) {
  const auto add_row = [&](int row, int /*channel*/, float* sums) {
    std::transform(sums, sums + full.width(), full.Row(row, channel), sums, std::plus());
  };
  return BlockMeans(full.extent(), 1, {by.across, by.down}, add_row, extent);
}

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

void AddEnlarged(const Image& small, Subsampling by, Image& full) {
  ForEachRow(full.extent(), 2, [&](int row) {
    std::vector<float> line;
    EnlargeRow(small, by, row, line);
    std::transform(full.Row(row), full.Row(row) + full.width(), line.begin(), full.Row(row),
                   std::plus());
  });
}

}  // namespace gibbs::restoration

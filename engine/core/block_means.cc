#include "engine/core/block_means.h"

#include <numeric>
#include <vector>

#include "engine/core/parallel.h"

namespace gibbs {
namespace {

struct Interval {
  int begin;
  int end;

  int size() const { return end - begin; }
};

Interval Covered(int index, int block, int size) {
  const int begin = std::min(index * block, size - 1);
  return {begin, std::min(begin + block, size)};
}

void AverageColumns(const std::vector<float>& sums, int block, int rows, int width,
                    float* __restrict means) {
  const auto columns = static_cast<int>(sums.size());
  int x = 0;
  if (block == 2) {  // The usual size, as a constant that lets the compiler vectorise.
    const float share = 0.5F / static_cast<float>(rows);
    for (const int whole = std::min(width, columns / 2); x < whole; ++x)
      means[x] = share * (sums[ptrdiff_t{2} * x] + sums[ptrdiff_t{2} * x + 1]);
  }
  for (; x < width; ++x) {
    const Interval across = Covered(x, block, columns);
    means[x] = std::accumulate(sums.begin() + across.begin, sums.begin() + across.end, 0.0F) /
               static_cast<float>(across.size() * rows);
  }
}

}  // namespace

Image BlockMeans(Extent source, int channels, Extent block, AddRow add_row,
                 std::optional<Extent> size) {
  const Extent extent = size.value_or(Extent{DivideRoundingUp(source.width, block.width),
                                             DivideRoundingUp(source.height, block.height),
                                             DivideRoundingUp(source.depth, block.depth)});
  Image means(extent, channels);
  ForEachRow(extent, static_cast<int>(block.pixels()) * channels, [&](int row) {
    const Interval slices = Covered(row / extent.height, block.depth, source.depth);
    const Interval rows = Covered(row % extent.height, block.height, source.height);
    std::vector<float> sums;
    for (int channel = 0; channel < channels; ++channel) {
      sums.assign(source.width, 0);
      for (int z = slices.begin; z < slices.end; ++z) {
        for (int y = rows.begin; y < rows.end; ++y)
          add_row(z * source.height + y, channel, sums.data());
      }
      AverageColumns(sums, block.width, slices.size() * rows.size(), extent.width,
                     means.Row(row, channel));
    }
  });
  return means;
}

}  // namespace gibbs

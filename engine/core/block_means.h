#pragma once

#include <absl/functional/function_ref.h>

#include <optional>

#include "engine/core/planes.h"

namespace gibbs {

// Adds the values of one row and channel of some source to `sums`.
using AddRow = absl::FunctionRef<void(int row, int channel, float* sums)>;

// The mean of each block of a source. A block that crosses the border averages what it covers, and
// one beyond it repeats the last row or column. By default, `size` just covers the source.
Image BlockMeans(Extent source, int channels, Extent block, AddRow add_row,
                 std::optional<Extent> size = std::nullopt);

// Of `convert(value)`, over the part of flat planes that starts at `corner` and has this extent.
template <class T, class Convert>
Image BlockMeans(const Planes<T>& planes, Point corner, Extent part, Extent block,
                 Convert convert) {
  return BlockMeans(part, planes.channels(), block, [&](int row, int channel, float* sums) {
    const T* values = planes.Row(corner.y + row, channel) + corner.x;
    for (int x = 0, width = part.width; x < width; ++x) sums[x] += convert(values[x]);
  });
}

}  // namespace gibbs

#pragma once

#include "engine/core/parallel.h"

namespace gibbs {

// to(to_channel) += factor * from(from_channel), over the extent of `to`.
inline void AddScaled(const Image& from, int from_channel, double factor, Image& to,
                      int to_channel) {
  ForEachRow(to.extent(), 1, [&, by = static_cast<float>(factor)](int row) {
    const float* __restrict values = from.Row(row, from_channel);
    float* __restrict sums = to.Row(row, to_channel);
    for (int x = 0, width = to.width(); x < width; ++x) sums[x] += by * values[x];
  });
}

}  // namespace gibbs

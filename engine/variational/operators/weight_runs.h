#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "engine/core/arithmetic.h"

namespace gibbs::variational {

inline constexpr int kLongestRun = 6;
// Sums are made in whole blocks of at most so many rows and columns.
inline constexpr int kRunBlock = 16;

// A filter's weights that lie one below the other. The sums of several rows then share each value
// that is loaded.
struct WeightRun {
  ptrdiff_t offset;  // Of the first one's value.
  std::array<float, kLongestRun> weights;
};

// By their length less one.
using WeightRuns = std::array<std::vector<WeightRun>, kLongestRun>;

template <class T>
struct Strided {
  T* values;
  ptrdiff_t stride;
};

// Blends the filter's sums into a tile. `from` is read for whole blocks.
void SumRuns(const WeightRuns& runs, Strided<const float> from, Blend blend, Extent tile,
             Strided<float> to);

}  // namespace gibbs::variational

#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include "engine/core/arithmetic.h"

namespace gibbs::variational {

// Adds weight * source[offset + x] to the columns x in [begin, end).
struct RowTap {
  ptrdiff_t offset;
  float weight;
  int begin;
  int end;
};

struct RowTaps {
  void Add(RowTap tap) {
    taps.push_back(tap);
    begin = std::max(begin, tap.begin);
    end = std::min(end, tap.end);
  }

  std::vector<RowTap> taps;
  int begin = 0;  // Of the columns to which all of them add.
  int end = std::numeric_limits<int>::max();
};

// Blends the sum of the taps into a row.
void SumRowTaps(const RowTaps& taps, const float* source, Blend blend, int width, float* to);

}  // namespace gibbs::variational

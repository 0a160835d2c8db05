#pragma once

#include <vector>

#include "engine/variational/operators/linear_operator.h"

namespace gibbs::variational {

struct Tap {
  Point offset;
  float weight = 0;
  int band = 0;  // Of the input.
};

// result(p) = the sum over taps of weight * band(p + offset), or 0 where any tap falls outside.
using Filter = std::vector<Tap>;

// Applies each filter to each of `channels` channels. Band b of channel c is at b * channels + c,
// in the input, which has as many bands as the taps name, and in the output, which has one a
// filter.
Operator FilterBank(const std::vector<Filter>& filters, Extent input, Extent output, int channels);

// An upper bound on the memory of a bank with so many taps.
inline double FilterBankBytes(double taps) { return 256 * taps; }

}  // namespace gibbs::variational

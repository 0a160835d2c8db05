#pragma once

#include <vector>

#include "engine/core/magnitude.h"

namespace gibbs {

// Statistics that no single pixel can move, from which jobs take their scales and ranges.

// Up to `most` of a channel's finite values, spread evenly over the image. Unless `known` is empty,
// values where it is 0 are left out; it has one channel, or one for each of the image's.
std::vector<float> SampleValues(const Image& image, int channel, const Image& known = {},
                                int most = 8192);

// The range of the values without the share `tail` at either end, and without at least one there.
// If that leaves one value, as in a sparse image, the range reaches to the median of the others on
// each side. It reorders them.
ValueRange UsualRange(std::vector<float>& values, double tail = 1e-3);

// The same, of a sample of all channels.
ValueRange UsualRange(const Image& image, const Image& known = {}, double tail = 1e-3);

}  // namespace gibbs

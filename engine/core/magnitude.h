#pragma once

#include <algorithm>
#include <limits>

#include "engine/core/planes.h"
#include "engine/core/status.h"

namespace gibbs {

// The largest absolute value of an image, or an error that names its first NaN or infinite pixel.
absl::StatusOr<float> LargestMagnitude(const Image& image);

struct ValueRange {
  float least = std::numeric_limits<float>::max();
  float greatest = std::numeric_limits<float>::lowest();

  // Widens it to hold another.
  ValueRange& operator+=(const ValueRange& other) {
    return *this = {std::min(least, other.least), std::max(greatest, other.greatest)};
  }
};

// Of an image whose values are finite.
ValueRange RangeOf(const Image& image);

}  // namespace gibbs

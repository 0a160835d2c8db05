#pragma once

#include <algorithm>
#include <limits>
#include <optional>

#include "engine/core/planes.h"
#include "engine/core/status.h"

namespace gibbs {

// The largest absolute value of an image, or an error that names its first NaN or infinite pixel.
absl::StatusOr<float> LargestMagnitude(const Image& image);

inline constexpr double kMaxIntensity = 1e30;

// The same for an input, whose values must be within that. Errors name `field`.
absl::StatusOr<float> CheckIntensities(absl::string_view field, const Image& image);

// For an option in an image's units.
absl::Status CheckIntensity(absl::string_view field, std::optional<double> value);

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

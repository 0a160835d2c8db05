#pragma once

#include <optional>

#include "engine/core/driver.h"
#include "engine/core/magnitude.h"

namespace gibbs {

// What denoising and deblurring have in common.

inline constexpr double kMaxIntensity = 1e30;

struct RestorationResult {
  Image image;
  std::optional<double> sigma;
  double lambda = 0;
  SolveSummary summary;
};

// For an option in the image's units.
inline absl::Status CheckIntensity(absl::string_view field, std::optional<double> value) {
  GIBBS_REQUIRE(!value || (*value >= 0 && *value <= kMaxIntensity), field, ": ", *value,
                " is not from 0 to 1e30");
  return absl::OkStatus();
}

// The largest magnitude of an image that can be restored.
inline absl::StatusOr<float> CheckRestorable(const Image& image) {
  GIBBS_ASSIGN_OR_RETURN(const float magnitude, Prefixed("image: ", LargestMagnitude(image)));
  GIBBS_REQUIRE(magnitude <= kMaxIntensity, "image: it has a value beyond 1e30");
  return magnitude;
}

}  // namespace gibbs

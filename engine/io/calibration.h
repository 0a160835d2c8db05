#pragma once

#include <limits>
#include <optional>
#include <string_view>

#include "engine/core/planes.h"
#include "engine/core/status.h"

namespace gibbs::io {

// Of a rectified pair, in pixels but for the baseline, whose unit depth takes.
struct Calibration {
  double focal_x = 0;
  double focal_y = 0;
  double centre_x = 0;
  double centre_y = 0;
  double disparity_offset = 0;  // The right camera's centre_x less the left one's.
  double baseline = 0;
  std::optional<int> disparities;  // They lie from 0 to one below this.

  // Infinite at or beyond the horizon.
  float Depth(float disparity) const {
    const double parallax = disparity + disparity_offset;
    return parallax > 0 ? static_cast<float>(baseline * focal_x / parallax)
                        : std::numeric_limits<float>::infinity();
  }
};

// Reads Middlebury's calib.txt, which must be for images of this size if it names one.
absl::StatusOr<Calibration> ReadCalibration(std::string_view file, Extent extent);

}  // namespace gibbs::io

#pragma once

#include <array>
#include <limits>
#include <optional>
#include <string_view>
#include <vector>

#include "engine/core/planes.h"
#include "engine/core/status.h"

namespace gibbs::io {

// How one camera's raw image becomes a rectified one, in OpenCV's terms. Matrices are row by row.
struct Rectification {
  std::vector<double> camera;      // 3 x 3.
  std::vector<double> distortion;  // k1, k2, p1, p2 and so on.
  std::vector<double> rotation;    // 3 x 3, to the rectified camera.
  std::vector<double> projection;  // 3 x 4, of that camera.

  // From each pixel of the rectified image to its place in the raw one, as u and v.
  Image Flow(Extent extent) const;
};

// Of a rectified pair, in pixels but for the baseline, whose unit depth takes.
struct Calibration {
  double focal_x = 0;
  double focal_y = 0;
  double centre_x = 0;
  double centre_y = 0;
  double disparity_offset = 0;  // The right camera's centre_x less the left one's.
  double baseline = 0;
  std::optional<int> disparities;  // They lie from 0 to one below this.
  // Left and right, if the images are raw. The other fields then describe the rectified pair.
  std::optional<std::array<Rectification, 2>> rectifications;

  // Infinite at or beyond the horizon.
  float Depth(float disparity) const {
    const double parallax = disparity + disparity_offset;
    return parallax > 0 ? static_cast<float>(baseline * focal_x / parallax)
                        : std::numeric_limits<float>::infinity();
  }
};

// Reads Middlebury's or KITTI's calib.txt, or a file of OpenCV's FileStorage. It must be for images
// of this size if it names one. KITTI's has a grey pair of cameras and a colour one.
absl::StatusOr<Calibration> ReadCalibration(std::string_view file, Extent extent,
                                            bool colour = false);

}  // namespace gibbs::io

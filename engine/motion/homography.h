#pragma once

#include <Eigen/Core>

#include "engine/motion/interpolation.h"
#include "engine/motion/motion_model.h"

namespace gibbs::motion {

inline Homography Similarity(double scale, double x, double y) {
  return Homography{{scale, 0, x}, {0, scale, y}, {0, 0, 1}};
}

// The positions of a row's pixels. Those beyond the horizon are put far outside.
inline void MapRow(const Homography& map, int row, int width, float* __restrict xs,
                   float* __restrict ys) {
  const Eigen::Vector3f start = (map * Eigen::Vector3d(0, row, 1)).cast<float>();
  const Eigen::Vector3f step = map.col(0).cast<float>();
  for (int column = 0; column < width; ++column) {
    const auto x = static_cast<float>(column);
    const float depth = start.z() + x * step.z();
    const float scale = 1 / (depth > 1e-9F ? depth : 1e-9F);
    xs[column] = (start.x() + x * step.x()) * scale;
    ys[column] = (start.y() + x * step.y()) * scale;
  }
}

// An image of this extent whose pixel p is the source's at map(p).
inline Image Resample(const Interpolator& source, const Homography& map, Extent extent,
                      Image* inside = nullptr) {
  return source.Sample(
      extent, [&](int row, float* xs, float* ys) { MapRow(map, row, extent.width, xs, ys); },
      inside);
}

// Enlarged so many times to `extent`, which starts `margin` of the image's pixels above and left of
// it.
inline Image Enlarge(const Image& image, int scale, int margin, Extent extent) {
  const double origin = 0.5 / scale - 0.5 - margin;
  return Resample(Interpolator(image), Similarity(1.0 / scale, origin, origin), extent);
}

}  // namespace gibbs::motion

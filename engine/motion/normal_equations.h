#pragma once

#include <algorithm>
#include <cmath>

#include "engine/motion/homography.h"

namespace gibbs::motion {

// Weighted sums over pixels.
struct Misfit {
  double squares = 0;  // Of the residuals.
  double weight = 0;
};

// fixed is near gain * warped + offset; residuals far beyond `spread` count little.
struct Photometry {
  float gain = 1;
  float offset = 0;
  float spread = 10;

  void Update(double more_gain, double more_offset, Misfit misfit) {
    gain += static_cast<float>(more_gain);
    offset += static_cast<float>(more_offset);
    spread = static_cast<float>(std::max(0.01, 3.5 * std::sqrt(misfit.squares / misfit.weight)));
  }
};

// From coordinates in which the image spans about -1 to 1 to its pixels.
inline Homography FromCentred(Extent extent) {
  return Similarity(std::max(extent.width, extent.height) / 2.0, (extent.width - 1) / 2.0,
                    (extent.height - 1) / 2.0);
}

// A homography's small motions of centred points (X, Y), in pixels: (1, 0), (0, 1), (X, 0), (Y, 0),
// (0, X), (0, Y), -X (X, Y) and -Y (X, Y).
inline constexpr int kMotions = 8;
inline constexpr int kGainColumn = kMotions;
inline constexpr int kOffsetColumn = kMotions + 1;
inline constexpr int kResidualColumn = kMotions + 2;

using NormalEquations = Eigen::Matrix<double, kMotions + 3, kMotions + 3>;

// The weighted sums of products of: how each of the first `motions` motions, the gain and the
// offset change the warped image, and the residual. Slopes are the two images' mean (Benhimane and
// Malis 2004).
NormalEquations Linearize(const Image& fixed, const Image& warped, const Image& inside,
                          Photometry photometry, int motions);

// With gradients a and b shortened to a length below 1: the sums of a.b, a.a, b.b and 1.
Eigen::Vector4d SumDirections(const Image& fixed, const Image& warped, const Image& inside);

}  // namespace gibbs::motion

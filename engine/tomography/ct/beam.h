#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace gibbs::tomography {

// The rays of a scan. Lengths are in pixels, which are as wide as a detector seen at the axis.
//
// With x and y counted from the axis, y downwards, the parallel ray at x cos - y sin = t meets
// detector axis + t, as in scikit-image. In a fan, the source lies below the axis at the angle 0,
// so detector axis + u sees the parallel ray at t = source sin(g), of the view's angle less g,
// where tan(g) = u / source.
struct Beam {
  int views() const { return static_cast<int>(angles.size()); }
  bool is_fan() const { return source > 0; }
  double FanAngle(double detector) const { return std::atan((detector - axis) / source); }

  // The angle that the views cover, counting one step for each.
  double Span() const {
    const auto [least, greatest] = std::ranges::minmax(angles);
    return views() > 1 ? (greatest - least) * views() / (views() - 1) : 0;
  }

  std::vector<double> angles;  // In radians, one a view.
  int detectors = 0;
  double axis = 0;
  double source = 0;  // Its distance from the axis, or 0 for a parallel beam.
};

}  // namespace gibbs::tomography

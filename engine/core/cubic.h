#pragma once

#include <cmath>

namespace gibbs {

// Keys's cubic convolution kernel with a = -1/2, which reproduces quadratics.
inline double CubicWeight(double distance) {
  const double d = std::abs(distance);
  if (d < 1) return (1.5 * d - 2.5) * d * d + 1;
  return d < 2 ? ((2.5 - 0.5 * d) * d - 4) * d + 2 : 0;
}

}  // namespace gibbs

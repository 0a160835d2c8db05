#pragma once

#include "engine/restoration/blur/real_dft.h"

namespace gibbs::restoration {

// Arithmetic on periodic real planes and their spectra.

// a b, or a times the conjugate of b.
Plane Product(const Plane& a, const Plane& b, bool conjugate = false);
// |spectrum|^2 in the places of both the real and the imaginary parts, so that it can divide
// another.
Plane SquaredSizes(const Plane& spectrum);

// A kernel of odd size with its centre at the origin of a plane of this size; and the reverse.
Plane Wrapped(const Plane& kernel, cv::Size size);
Plane AroundOrigin(const Plane& plane, cv::Size size);

// A picture that is continued to this size by blending into its opposite borders.
Plane MadePeriodic(const Plane& picture, cv::Size size);

// The forward differences, set to 0 where the square of their length is at most `least`.
struct Gradient {
  Gradient(const Plane& plane, float least);

  // The adjoint of the differences, applied to these.
  Plane Adjoint() const;

  Plane x;
  Plane y;
};

}  // namespace gibbs::restoration

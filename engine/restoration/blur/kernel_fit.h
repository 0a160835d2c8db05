#pragma once

#include "engine/restoration/blur/periodic.h"

namespace gibbs::restoration {

// The kernel's half of blind deblurring. Kernels have odd sides, no negative entry and a sum of 1.

// Lowers |k * edges - grad blurred|^2 plus a ridge over kernels k of the size of `kernel`, starting
// from that one, and drops the faint entries and islands that only fit noise.
Plane FitKernel(const Gradient& edges, const Plane& blurred_spectrum, const Plane& kernel);

// With its centre of mass in the middle, and `margin` blank entries around it, as far as `radius`
// allows.
Plane Recentred(const Plane& kernel, int margin, int radius);

// For a picture that is `factor` times as large.
Plane EnlargedKernel(const Plane& kernel, double factor);

// The root mean square distance from its centre of mass.
double SpreadOf(const Plane& kernel);

}  // namespace gibbs::restoration

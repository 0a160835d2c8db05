#pragma once

#include "engine/core/planes.h"
#include "engine/core/status.h"

namespace gibbs::restoration {

inline constexpr int kMaxKernelSide = 129;
inline constexpr int kMaxVolumeKernelSide = 33;

// Blur kernels of odd size, in pixels and not yet normalised. Errors say which sizes fit.

// Sampled out to 3.5 deviations. The deviation counts in columns.
absl::StatusOr<Image> GaussianKernel(double deviation, bool volume = false, Spacing spacing = {});
// The share of each pixel that the disc covers.
absl::StatusOr<Image> DiscKernel(double radius);
// A line through the centre, anticlockwise from the x axis as the picture is seen.
absl::StatusOr<Image> MotionKernel(double length, double degrees);

}  // namespace gibbs::restoration

// Part of the public API.
namespace gibbs {
using restoration::DiscKernel;
using restoration::GaussianKernel;
using restoration::kMaxKernelSide;
using restoration::MotionKernel;
}  // namespace gibbs

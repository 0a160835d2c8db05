#pragma once

#include "engine/core/planes.h"

namespace gibbs::restoration {

// Measures that need no kernel, of a sample of a flat image's brightness.

// The share of a strong edge's rise that one pixel takes, in the direction where that is least.
// It is near 1 for perfect steps, and near 1/8 for a blur of 8 pixels or more. `sigma` is the
// noise.
double EdgeSteepness(const Image& image, double sigma);

// Shaken photographs lie below the first, and many sharp ones above the second.
inline constexpr double kSoftEdges = 0.26;
inline constexpr double kSharpEdges = 0.45;

// The gradients' mean size over their root mean square (Krishnan, Tay and Fergus 2011). Sharpening
// lowers it, while both blur and ringing raise it.
double GradientDensity(const Image& image);

}  // namespace gibbs::restoration

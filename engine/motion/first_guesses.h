#pragma once

#include <optional>

#include "engine/motion/alignment.h"

namespace gibbs::motion {

// Rough maps from a fixed image to a moving one, both in standard grey, however far apart they are.

// By phase correlation.
std::optional<Homography> GuessShift(const Image& fixed, const Image& moving);

// By SIFT features and RANSAC.
std::optional<Homography> GuessFromFeatures(const Image& fixed, const Image& moving,
                                            MotionModel model);

// An upper bound on the memory of either.
double GuessBytes(Extent fixed, Extent moving);

}  // namespace gibbs::motion

#pragma once

#include <vector>

#include "engine/core/driver.h"
#include "engine/motion/homography.h"

namespace gibbs::motion {

// An image prepared for alignment: its standard grey, smoothed, in a pyramid.
std::vector<Image> AlignmentPyramid(const Image& image);

// Finds the map from several starts, and refines the best from coarse to fine by Gauss-Newton steps
// that allow for a change of brightness and contrast, and for pixels that do not match. The model
// is not kSpline. An interruption ends the refinement, but not the search.
Alignment Align(const std::vector<Image>& fixed, const std::vector<Image>& moving,
                MotionModel model, const RunControl& control);

// Of two grey images of one size, where `inside` is 1. `moving` is the size of the second before it
// was warped.
Agreement Compare(const Image& fixed, const Image& warped, const Image& inside, Extent moving);

// The level of a pyramid at which images are compared.
int SearchLevel(const std::vector<Image>& fixed, const std::vector<Image>& moving);

// An upper bound on the memory of two pyramids and of Align.
double AlignBytes(Extent fixed, Extent moving);

}  // namespace gibbs::motion

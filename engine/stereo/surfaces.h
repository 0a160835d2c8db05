#pragma once

#include <cstdint>
#include <vector>

#include "engine/motion/piecewise_affine.h"
#include "engine/stereo/view_matching.h"

namespace gibbs::stereo {

// A slanted plane of disparity for each segment of a picture.
struct Surfaces {
  motion::Segments segments;
  motion::AffineFit fit;
};

// Fits them to a view's valid disparities, weighted by their distinctness, as the stage "planes".
Surfaces FitSurfaces(const Image& picture, const ViewMatch& match, const MrfOptions& options,
                     RunControl& control);

// Gives a pixel its segment's plane, within the range, unless its own match is valid, distinct and
// clearly off that plane.
void FillFromSurfaces(const Surfaces& surfaces, DisparityRange range, ViewMatch& match);

// An upper bound on the memory of both.
double SurfacesBytes(Extent extent);

}  // namespace gibbs::stereo

#pragma once

#include <vector>

#include "engine/motion/alignment.h"

namespace gibbs::motion {

inline constexpr int kMaxSplineCells = 24;

struct SplineFit {
  Image flow;           // From each pixel of the fixed image to its match.
  Alignment alignment;  // Its map is the affine part.
};

// Refines an alignment with a cubic B-spline displacement that has so many cells along the fixed
// image's longer side. The weight of its bending energy maximises the evidence (MacKay 1992). The
// pyramids are AlignmentPyramid's. An interruption leaves out the levels finer than SearchLevel.
SplineFit FitSpline(const std::vector<Image>& fixed, const std::vector<Image>& moving,
                    const Alignment& start, int cells, const RunControl& control);

// An upper bound on its memory, its result included.
double SplineBytes(Extent fixed, int cells);

}  // namespace gibbs::motion

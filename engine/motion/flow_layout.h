#pragma once

#include <cstdint>
#include <vector>

#include "engine/core/driver.h"

namespace gibbs::motion {

// A rough flow of any length: patches' matches, interpolated by an affine flow for each segment.
struct FlowLayout {
  // The flow's gradients at the pixels of this level or a finer one, as FlowPrior takes them.
  Image Slopes(int finer_level, Extent extent) const;

  int level = 0;  // Of the pyramids.
  Image flow;
  // The gradients of the segments' flows, on their grid of cells of this side.
  Image cell_slopes;
  int side = 0;
};

// The pyramids span 0 to 255. At the best effort, several layouts from other seeds and segments
// vote.
FlowLayout FindLayout(const std::vector<Image>& firsts, const std::vector<Image>& seconds,
                      Effort effort, uint64_t seed, RunControl& control);

// An upper bound on its memory, its result included.
double FindLayoutBytes(Extent extent);

}  // namespace gibbs::motion

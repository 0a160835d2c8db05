#pragma once

#include <vector>

#include "engine/core/driver.h"
#include "engine/restoration/frames/sampling.h"

namespace gibbs::restoration {

// How the frames of a burst lie on the first.
struct BurstMotion {
  // Of each frame's centre.
  std::vector<Shift> shifts;
  // As for WarpedSampling(), or empty if the shifts are all the motion there is.
  Image positions;
  // A channel for each frame: 1 where it shows what the first frame does, down to 0 where it shows
  // something else, such as a thing that moved. A frame that matches nowhere has only zeros.
  Image fits;
  // The mean of that where each frame overlaps the first.
  std::vector<double> shares;
};

// Finds the simplest motion that explains the frames: shifts, or else a homography for each; and
// optical flow in the places where that fails and flow does not. `shifts`, unless empty, are taken
// as the whole motion. `sigma` is the noise's deviation. Where `known`, as for Superresolve, says
// that the first frame has no data, the others are believed.
BurstMotion FindBurstMotion(const std::vector<Image>& frames, const std::vector<Image>& known,
                            const std::vector<Shift>& shifts, double sigma,
                            const RunControl& control);

// An upper bound on its memory, the result included.
double BurstMotionBytes(Space frame, int frames);

}  // namespace gibbs::restoration

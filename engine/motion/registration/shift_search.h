#pragma once

#include <vector>

#include "engine/motion/registration/levels.h"

namespace gibbs::motion {

struct Pose {
  double degrees = 0;
  double zoom = 1;
};

struct Guess {
  VoxelMap map;  // Between the originals' pixels.
  bool like_sensors = true;
  double score = 0;
};

// Tries every shift of two images for each pose of the fixed one, by correlating their edge
// directions through the DFT, both with and without their signs. Returns the best few, the best
// first, or none if the level is too large.
std::vector<Guess> SearchShifts(const Level& level, const std::vector<Pose>& poses, int most);

// An upper bound on its memory, for originals of these sizes.
double SearchShiftsBytes(Extent fixed, Extent moving);

}  // namespace gibbs::motion

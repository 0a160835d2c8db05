#pragma once

#include <vector>

#include "engine/core/driver.h"
#include "engine/motion/registration/significance.h"

namespace gibbs::motion {

// What is registered.
struct Scene {
  // The level at which maps are compared: the finest of a modest size.
  int JudgedLevel() const;

  std::vector<Level> levels;
  VoxelMap fixed_to_world;
  VoxelMap moving_to_world;
};

struct FoundMap {
  VoxelMap map = VoxelMap::Identity();  // Between the originals' pixels.
  Verdict verdict;
  int level = 0;  // At which it was judged.
};

// Finds a map of a model other than kSpline at the judged level, however far apart the two are. It
// refines ever more starts until one is certain. For images they are no motion, the best shifts,
// those at other rotations and zooms, and a fit to SIFT features. For volumes they are the given
// placement, and a lattice of rotations and shifts about the centres. If noise hides every match,
// it tries coarser levels. Each is a stage, whose energy is minus the best merit so far.
FoundMap SearchMap(const Scene& scene, MotionModel model, RunControl& control);

}  // namespace gibbs::motion

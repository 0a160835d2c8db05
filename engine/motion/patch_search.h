#pragma once

#include <cstdint>
#include <vector>

#include "engine/core/driver.h"
#include "engine/motion/piecewise_affine.h"

namespace gibbs::motion {

struct SearchPlan {
  int level;   // Of the pyramids, whose pixels the matches are in.
  bool finer;  // Whether the next finer level is searched too, whose smaller patches follow
               // outlines.
  uint64_t seed = 0;
};

// Matches a grid of seeds in each picture with the other by randomised search and propagation from
// coarse to fine (CPM, Hu, Song and Li 2016). The coarsest level is searched as a whole; at
// the others, seeds whose match did not lead back to them search more widely. Returns the first
// picture's matches that do. Each level is a stage, whose energy is the sum of the patches'
// distances.
std::vector<Match> SearchPatches(const std::vector<Image>& firsts,
                                 const std::vector<Image>& seconds, const SearchPlan& plan,
                                 RunControl& control);

// An upper bound on its memory, given the size of the finest level that it uses.
double SearchPatchesBytes(Extent extent);

}  // namespace gibbs::motion

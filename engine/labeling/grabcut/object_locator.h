#pragma once

#include "engine/labeling/grabcut/grabcut_scene.h"

namespace gibbs::labeling {

// LocateObject expects a scene in which the box is about so many pixels across, with this share of
// its size around it.
inline constexpr double kLocatorSide = 80;
inline constexpr double kLocatorContext = 0.2;

struct ObjectPrior {
  Image log_odds;  // Of the object at each pixel of the scene.
  // How well colour alone tells the object from the background: from 0, not at all, to 1.
  double separation = 0;
};

// What a box says about where the object is: that it fills the box and nears each side.
//
// The log-odds start as the mean shape of objects in their boxes. Each of a few rounds then
// replaces them by a logistic regression on cues that are computed from the last ones
// (auto-context, Tu and Bai 2010): the odds of the pixel's colour, the object's share of its
// surroundings, whether it is the best place for the object in its row and column, all of which the
// object must cross, and how many edges part it from the outside. Last, if the object misses just
// one side, the odds are raised towards it.
ObjectPrior LocateObject(const Scene& scene, Box box);

}  // namespace gibbs::labeling

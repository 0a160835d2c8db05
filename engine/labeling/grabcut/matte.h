#pragma once

#include "engine/core/driver.h"
#include "engine/labeling/grabcut/grabcut_scene.h"

namespace gibbs::labeling {

// The opacity of the object, from 0 to 1, by closed-form matting (Levin, Lischinski and Weiss
// 2008). It minimises
//   sum over 3 x 3 windows of the least sum of (alpha - a . colour - b)^2 + epsilon |a|^2
//   + sum over pixels of pull * (alpha - cut)^2
// in a strip around the cut's outline. The pull grows with the distance from the outline. Pixels
// beyond the strip, and those that the scene marks, keep the cut's value.
Image SolveMatte(const Scene& scene, const Labeling& cut, Effort effort, RunControl& control);

// The object's own colours F, where colour = alpha F + (1 - alpha) B: local means of F and B, each
// weighted by its opacity, are corrected towards that equation (Forte and Pitie 2021). Pixels that
// are opaque or transparent keep their colours.
Image RemoveBackground(const Image& colors, const Image& alpha);

// An upper bound on what either allocates, with both results.
double MatteBytes(Extent extent, int channels);

}  // namespace gibbs::labeling

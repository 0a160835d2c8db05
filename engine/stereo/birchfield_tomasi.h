#pragma once

#include "engine/mrf/model.h"
#include "engine/stereo/cost_volume.h"

namespace gibbs::stereo {

// The classical data term and contrast weights of Szeliski et al. (2008), in the images' own units.
struct ClassicCosts {
  int power = 1;               // Of each channel's difference.
  double limit = 0;            // Of their sum; a match beyond the border costs this too.
  double contrast = 0;         // Edges whose root mean square step is below this are stronger,
  double boost = 1;            // by this factor.
  bool whole_numbers = false;  // The images hold integers, so means of neighbours are rounded down.
};

// A channel for each disparity.
Image BirchfieldTomasi(const Image& left, const Image& right, DisparityRange range,
                       const ClassicCosts& costs);

// Of the edges to the right and down.
Image ContrastWeights(const Image& left, const ClassicCosts& costs);

}  // namespace gibbs::stereo

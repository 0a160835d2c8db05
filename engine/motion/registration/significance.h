#pragma once

#include "engine/motion/registration/levels.h"

namespace gibbs::motion {

// A channel for each dimension: the gradient, shortened to a length below 1 so that faint and
// strong edges count alike. It is zero at the border, and where `domain`, unless empty, is not
// near 1.
Image EdgeDirections(const Image& grey, const Image& domain);

// What two aligned images' edge directions a and b say about their alignment. Like sensors are
// judged by the sum of a.b. Between others an edge may change its sign, so they are judged by the
// sum of (a.b)^2, less its mean over all directions (Haber and Modersitzki 2006).
struct Verdict {
  // Whether unrelated images stay below it, even after a search.
  bool IsConvincing() const;
  // Whether a map that fits only a part of the images stays below it.
  bool IsBeyondDoubt() const;
  // Whether no other map could do much better.
  bool IsCertain() const;

  Agreement agreement;
  bool like_sensors = true;
  // The sum in deviations of what independent pixels would give. It ranks maps.
  double merit = 0;
  // How sharply the sum peaks at this map, in deviations of the peaks that the same images give
  // when shifted out of place.
  double significance = 0;
  double needed = 0;  // The significance that chance does not reach under the model.
};

// The significance takes most of the time, so it is left at 0 unless the merit beats the one given.
Verdict Judge(const Level& level, Resampler::Move move, MotionModel model,
              double merit_to_beat = 0);

}  // namespace gibbs::motion

#pragma once

#include <tuple>
#include <vector>

#include "engine/stereo/cost_volume.h"

namespace gibbs::stereo {

inline constexpr int kPlaneLabels = 64;

struct Plane {
  float per_x = 0;
  float per_y = 0;
  float offset = 0;

  float At(int x, int y) const {
    return per_x * static_cast<float>(x) + per_y * static_cast<float>(y) + offset;
  }
  bool operator<(const Plane& other) const {
    return std::tie(per_x, per_y, offset) < std::tie(other.per_x, other.per_y, other.offset);
  }
};

// Each plane's costs, interpolated between those of the whole disparities from `least` on. A plane
// pays a little more if it is slanted, and for leaving the `first` disparities, which saw further
// than a tile.
CostVolume AlongPlanes(const CostVolume& whole, int least, const Image& first,
                       const std::vector<Plane>& planes);

}  // namespace gibbs::stereo

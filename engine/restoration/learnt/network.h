#pragma once

#include <array>
#include <vector>

#include "engine/core/planes.h"
#include "engine/restoration/learnt/weights.h"

namespace gibbs::restoration {

// A U-Net of residual blocks at a half, a quarter and an eighth of the resolution, after DRUNet
// (Zhang et al. 2021). It has no biases, so its output scales with its input (Mohan et al. 2020).
// It sees each cell of 2 x 2 pixels less the mean of the 6 x 6 around, so a constant does not
// matter.
struct NetworkInput {
  // Those to improve, which are one for luma and two for chroma, and then any that guides them.
  // Each has one channel, and all have one size.
  std::vector<const Image*> planes;
  // How large the errors are in four subbands, in the planes' units.
  std::array<float, 4> levels{};
  // Unless null or empty, each pixel's factor for the squares of the levels.
  const Image* gains = nullptr;
};

// The mean is taken over `count` of an image's four mirror images, from this one on.
struct Views {
  int first = 0;
  int count = 1;
};

// What to add to each of the planes to improve. Large images are worked through in tiles.
std::vector<Image> PredictChanges(Network network, const NetworkInput& input, Views views);

// Beyond the input and the result.
double PredictionBytes(Extent extent);

}  // namespace gibbs::restoration

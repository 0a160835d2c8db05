#pragma once

#include <array>
#include <cstdint>

#include "engine/core/jpeg_content.h"

namespace gibbs::restoration {

// What becomes of a coefficient's distance d from its level, in steps. In this order:
struct LevelPull {
  // d is multiplied by gain / (1 + pull / step^2), and a block's mean by `mean_gain` too;
  float pull = 0;
  float gain = 1;
  float mean_gain = 1;
  // divided by sqrt(1 + (softness d)^2);
  float softness = 0;
  // moved so far towards zero, unless the level is zero;
  float centroid = 0;
  // and kept within this: 0 is plain decoding, and 0.5 allows all that the file does.
  float reach = 0.5F;
};

// The nearest levels of a plane of whole blocks.
QuantizedBlocks Quantize(const Image& plane, const std::array<float, kBlockSize>& steps);

// Changes `image`, of size blocks.pixels(). Returns the sum of the squared distances, in steps,
// that its coefficients had.
double MoveTowardsLevels(const QuantizedBlocks& blocks, LevelPull pull, Image& image);

}  // namespace gibbs::restoration

#pragma once

#include <array>

#include "engine/core/planes.h"

namespace gibbs::restoration {

inline constexpr int kSpectrumSide = 8;

// The variance that stationary noise gives each coefficient of a block's orthonormal DCT, by
// vertical and then horizontal frequency. White noise gives each its variance at a pixel.
using Spectrum = std::array<float, size_t{kSpectrumSide} * kSpectrumSide>;

inline constexpr Spectrum kWhite = [] {
  Spectrum ones{};
  for (float& variance : ones) variance = 1;
  return ones;
}();

// The noise of one plane, as the block priors see it: a coefficient's variance is its entry of the
// spectrum times the gain at its block's centre.
struct BlockNoise {
  Spectrum spectrum = kWhite;
  Image gains;  // Of the plane's size, or empty for all ones.
};

}  // namespace gibbs::restoration

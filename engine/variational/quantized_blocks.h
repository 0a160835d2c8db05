#pragma once

#include <array>
#include <cstdint>

#include "engine/core/planes.h"

namespace gibbs {

inline constexpr int kBlockSide = 8;
inline constexpr int kBlockSize = kBlockSide * kBlockSide;

// One component of a JPEG file: each 8 x 8 block's DCT, rounded to whole steps.
struct QuantizedBlocks {
  Planes<int16_t> levels;  // A pixel for each block, and a channel for each frequency, row by row.
  std::array<float, kBlockSize> steps{};

  Extent pixels() const { return {kBlockSide * levels.width(), kBlockSide * levels.rows()}; }
};

// Moves `image`, of size blocks.pixels(), to the nearest whose coefficients all lie within `reach`
// steps of their levels. A reach of 0 is plain decoding, and 0.5 allows all that the file does.
void ProjectOntoLevels(const QuantizedBlocks& blocks, float reach, Image& image);

}  // namespace gibbs

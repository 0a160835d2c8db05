#pragma once

#include <array>
#include <vector>

#include "engine/core/planes.h"

namespace gibbs {

// The coefficients of a JPEG file: what io reads, and restoration starts from.

inline constexpr int kBlockSide = 8;
inline constexpr int kBlockSize = kBlockSide * kBlockSide;

// One component of a JPEG file: each 8 x 8 block's DCT, rounded to whole steps.
struct QuantizedBlocks {
  Planes<int16_t> levels;  // A pixel for each block, and a channel for each frequency, row by row.
  std::array<float, kBlockSize> steps{};

  Extent pixels() const { return {kBlockSide * levels.width(), kBlockSide * levels.rows()}; }
};

// The size of one sample of a component, in pixels.
struct Subsampling {
  int across = 1;
  int down = 1;
};

struct JpegComponent {
  QuantizedBlocks blocks;
  Subsampling subsampling;
};

// What a JPEG file holds: 1 component of grey, 3 of colour, or 4 of inks as Adobe stores them.
struct JpegContent {
  Extent extent;
  std::vector<JpegComponent> components;
  bool luma_and_chroma = false;  // The first three are Y, Cb and Cr.
};

}  // namespace gibbs

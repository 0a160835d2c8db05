#pragma once

#include <cstdint>
#include <vector>

#include "engine/core/planes.h"
#include "engine/core/status.h"

namespace gibbs::io {

// A mask that someone painted in colours.
struct Painting {
  Labeling labels;                // 0 where it is blank, else a position in `colours` from 1.
  std::vector<uint32_t> colours;  // 0xRRGGBB, rising. None for a mask of grey levels.
};

// Whether it has three channels that differ anywhere.
bool IsColoured(const Image& pixels);

// The canvas is what is transparent; else white, if that covers most of it; else black. The shades
// at a stroke's soft edge count as blank too. `full` is the value of white.
absl::StatusOr<Painting> ReadPaint(const Image& pixels, const Image& alpha, float full);

}  // namespace gibbs::io

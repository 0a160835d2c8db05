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

// What a mask was painted on: what is transparent; else white, if that covers most of it; else
// black.
enum class Canvas { kTransparent, kWhite, kBlack };

inline Canvas ChooseCanvas(int64_t transparent, int64_t white, int64_t pixels) {
  return transparent > 0      ? Canvas::kTransparent
         : 2 * white > pixels ? Canvas::kWhite
                              : Canvas::kBlack;
}

// The shades at a stroke's soft edge count as blank, like the canvas. `full` is the value of white.
absl::StatusOr<Painting> ReadPaint(const Image& pixels, const Image& alpha, float full);

}  // namespace gibbs::io

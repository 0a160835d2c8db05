#pragma once

#include <optional>

#include "engine/core/planes.h"

namespace gibbs::labeling {

// The pixels with x0 <= x < x1 and y0 <= y < y1.
struct Box {
  int x0 = 0;
  int y0 = 0;
  int x1 = 0;
  int y1 = 0;

  Extent extent() const { return {x1 - x0, y1 - y0}; }
};

inline constexpr int kMaxGrabCutChannels = 16;
inline constexpr Label kBackgroundStroke = 1;
inline constexpr Label kObjectStroke = 2;

// What the user says of the object. At least one is needed; the labelings may be empty.
struct GrabCutHints {
  std::optional<Box> box;  // All outside it is background, unless a stroke says otherwise.
  Labeling strokes;        // Always obeyed.
  Labeling previous;       // Not zero on the object of an earlier result, which is refined.
};

}  // namespace gibbs::labeling

// Part of the public API.
namespace gibbs {
using labeling::Box;
using labeling::GrabCutHints;
using labeling::kBackgroundStroke;
using labeling::kMaxGrabCutChannels;
using labeling::kObjectStroke;
}  // namespace gibbs

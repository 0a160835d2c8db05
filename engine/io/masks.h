#pragma once

#include "engine/io/paint.h"
#include "engine/io/picture.h"

namespace gibbs::io {

// Masks and labels as people save them. Pixels that are transparent or have no data are 0.

// Whole numbers from 0 to `greatest`, one a pixel, or strokes in colours.
absl::StatusOr<Painting> ToPainting(Picture marks, int greatest);

// 1 where a pixel is painted, or else not zero, and 0 elsewhere. Black counts as paint on a
// transparent canvas, unless there is white too, and among colours on a white one.
Labeling ToMask(Picture marks, bool lossy);

// Whether a mask's zeros are few and lie together, as strokes do. Zeros that are scattered all over
// are not.
bool HasOnlyStrokesOfZeros(const Labeling& mask);

}  // namespace gibbs::io

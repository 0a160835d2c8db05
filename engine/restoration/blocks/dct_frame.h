#pragma once

#include "engine/core/planes.h"

namespace gibbs::restoration {

// Shrinkage in the shifted DCT frame: the DCT of every block of a size, at every position, with the
// image mirrored at its borders. A block's mean is never shrunk.  Images have one channel.

// The rows of blocks that are used: every `step`-th, `shift` rows further up.
struct BlockRows {
  int step = 1;
  int shift = 0;
};

// Drops the coefficients of at most `threshold` from blocks of size 8 or 16, and averages the
// blocks, giving more weight to those that keep fewer.
Image ThresholdInFrame(const Image& image, int size, float threshold, BlockRows rows);

// In blocks of size 8, scales each coefficient c to the x that minimises (x - c)^2 / 2 + lambda x^2
// / 2 p^2, where p is the pilot's coefficient and lambda > 0, and averages the blocks into
// `result`.
//
// That average is the exact minimiser of |u - image|^2 / 2 + lambda R(u), where R is the proximal
// average of the blocks' penalties (Bauschke et al. 2008). Returns that minimum, which is the
// average of the blocks' own; at the border, a block counts if its centre is inside. The rows'
// step is 1 or 2.
double ReweightInFrame(const Image& image, const Image& pilot, float lambda, BlockRows rows,
                       Image& result);

}  // namespace gibbs::restoration

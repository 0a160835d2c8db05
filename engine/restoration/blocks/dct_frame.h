#pragma once

#include "engine/restoration/blocks/block_noise.h"
#include "engine/restoration/blocks/descent.h"

namespace gibbs::restoration {

// Shrinkage in the shifted DCT frame: the DCT of every block of a size, at every position, with the
// image mirrored at its borders. A block's mean is never shrunk.  Images have one channel.

// The rows of blocks that are used: every `step`-th, `shift` rows further up.
struct BlockRows {
  int step = 1;
  int shift = 0;
};

// Drops the coefficients of at most `threshold` deviations of their noise from blocks of size 8 or
// 16, and averages the blocks, giving more weight to those that keep fewer.
Image ThresholdInFrame(const Image& image, int size, float threshold, BlockRows rows,
                       const BlockNoise& noise = {});

// In blocks of size 8, scales each coefficient c to the x that minimises
//
//   (x - c)^2 / 2 + lambda s x^2 / 2 p^2,
//
// where s is the variance of its noise, p the pilot's coefficient and lambda > 0. Then it averages
// the blocks into `result`. That average is the exact minimiser of |u - image|^2 / 2 + lambda R(u),
// where R is the proximal average of the blocks' penalties (Bauschke et al. 2008).
//
// Returns the blocks' average energy, at x = p and at the minimum, where all of it is
// entered as the prior's. At the border, a block counts if
// its centre is inside. The rows' step is 1 or 2.
Descent ReweightInFrame(const Image& image, const Image& pilot, float lambda, BlockRows rows,
                        Image& result, const BlockNoise& noise = {});

// The sum of min(c^2, threshold^2) / 2 over the coefficients of 8 x 8 blocks, which is the prior
// that thresholding descends on. Every eighth row of blocks is taken, and each pixel counts once.
double TruncatedEnergy(const Image& image, float threshold, const Spectrum& spectrum = kWhite);

}  // namespace gibbs::restoration

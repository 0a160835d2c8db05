#pragma once

#include "engine/core/planes.h"

namespace gibbs {

struct NoiseLevel {
  // The standard deviation of white Gaussian noise; the root mean square over channels.
  double sigma = 0;
  // The mean over 8 x 8 blocks of the root mean square of their coarse detail, noise included.
  double detail = 0;
};

// Takes the DCT of a sample of 8 x 8 blocks, picks those with the least coarse detail, and measures
// their fine detail. White noise is independent in the two bands, so the choice does not bias it.
NoiseLevel EstimateNoise(const Image& image);

}  // namespace gibbs

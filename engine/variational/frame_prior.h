#pragma once

#include "engine/core/driver.h"

namespace gibbs {

// The weight of least error, in deviations of the noise.
inline constexpr double kLambdaPerSigma = 0.76;

struct FrameStep {
  Image change;  // The minimiser less the noisy image.
  Measurement energy;
};

// Minimises |u - noisy|^2 / 2 + lambda^2 R(u) for one channel, where R is the reweighted DCT
// prior of dct_frame.h. Its weights come from a pilot: the image thresholded in the frame and,
// except at the fast effort, refined by its repeats.
FrameStep ShrinkNoise(Image noisy, double sigma, double lambda, Effort effort);

inline double ShrinkNoiseBytes(Extent extent) { return Image::Bytes(extent, 3); }

}  // namespace gibbs

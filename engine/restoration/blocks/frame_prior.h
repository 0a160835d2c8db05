#pragma once

#include "engine/core/driver.h"
#include "engine/core/planes.h"

namespace gibbs::restoration {

// The weight of least error, in deviations of the noise.
inline constexpr double kLambdaPerSigma = 0.76;

// The priors whose proximal map is a shrinkage of blocks, with weights from a pilot.
enum class Shrinkage {
  kRough,  // A threshold alone, on a quarter of the blocks. It gives no energy.
  kQuick,  // The DCT prior of dct_frame.h on half the blocks; its pilot is the image thresholded in
           // the frame.
  kBroad,  // The pilot is thresholded in larger blocks.
  kStandard,  // All blocks count, and the pilot is refined by the image's repeats.
  kWide,      // And from further away.
  kNonlocal,  // The prior of patch_groups.h, with kStandard's result as its pilot.
};

inline Shrinkage DctShrinkage(Effort effort) {
  return ByEffort(effort, Shrinkage::kQuick, Shrinkage::kStandard, Shrinkage::kWide);
}

// Adds to `result` what minimising |u - noisy|^2 / 2 + lambda^2 R(u) changes in the components of
// one frequency across the channels. Returns their energy. kRough takes other blocks at each
// `turn`.
Measurement ShrinkComponents(const Image& noisy, int frequency, double sigma, double lambda,
                             Shrinkage shrinkage, Image& result, int turn = 0);

// The same in place, for all of an image.
Measurement ShrinkNoise(double sigma, double lambda, Shrinkage shrinkage, Image& image,
                        int turn = 0);

// Beyond those arguments.
inline double ShrinkComponentsBytes(Extent extent, Shrinkage shrinkage) {
  return Image::Bytes({extent.width, extent.height}, shrinkage == Shrinkage::kNonlocal ? 4 : 3);
}

}  // namespace gibbs::restoration

#pragma once

#include <vector>

#include "engine/restoration/blocks/block_noise.h"
#include "engine/restoration/blocks/descent.h"
#include "engine/restoration/options.h"

namespace gibbs::restoration {

// The lambda with which the block priors come closest to a true photograph, over the noise's
// deviation.
inline constexpr double kLambdaPerSigma = 0.76;

// The priors whose proximal map is a shrinkage of blocks, with weights from a pilot.
enum class Shrinkage {
  kRough,  // A threshold alone, on a quarter of the blocks. It gives no energy.
  kQuick,  // The DCT prior of dct_frame.h on half the blocks; its pilot is the image thresholded in
           // the frame.
  kBroad,  // The pilot is thresholded in larger blocks.
  kStandard,           // All blocks count, and the pilot is refined by the image's repeats.
  kWide,               // And from further away.
  kNonlocal,           // The prior of patch_groups.h, with kStandard's result as its pilot.
  kLearnt,             // The prior of learnt/learnt_prior.h.
  kLearntAndNonlocal,  // The mean of its result and of kNonlocal's, to which it is the pilot.
};

inline bool IsLearnt(Shrinkage shrinkage) { return shrinkage >= Shrinkage::kLearnt; }

inline Shrinkage LearntShrinkage(Effort effort) {
  return effort == Effort::kBest ? Shrinkage::kLearntAndNonlocal : Shrinkage::kLearnt;
}

// Averaging the networks' results on mirror images cancels some of their errors.
inline int LearntViews(Shrinkage shrinkage) { return shrinkage == Shrinkage::kLearnt ? 1 : 4; }

inline Shrinkage DctShrinkage(Effort effort) {
  return ByEffort(effort, Shrinkage::kQuick, Shrinkage::kStandard, Shrinkage::kWide);
}

// Minimises |u - noisy|^2 / 2 + lambda^2 R(u) for one plane, and leaves u - noisy in `change`. The
// plane and lambda are in units of the noise's deviation. kRough takes other blocks at each `turn`.
// The learnt kinds take the network's prediction in `change`.
Descent ShrinkPlane(const Image& noisy, const BlockNoise& noise, double lambda, Shrinkage shrinkage,
                    Image& change, int turn = 0);

// A block prior on all components (components.h) of an image or a volume.
struct BlockPrior {
  double sigma = 1;
  Shrinkage shrinkage = Shrinkage::kQuick;
  Spacing spacing;
  // For each frequency across the channels, over sigma^2. Empty for white noise.
  std::vector<Spectrum> spectra;
  int turn = 0;
};

// Replaces an image with the prior's proximal map at lambda = kLambdaPerSigma sigma.
Descent ShrinkNoise(const BlockPrior& prior, Image& image);

// TruncatedEnergy() of all components, at the threshold of Shrinkage::kRough.
double RoughPriorEnergy(const BlockPrior& prior, const Image& image);

// Beyond those arguments.
double ShrinkComponentsBytes(Extent extent, Prior prior);

}  // namespace gibbs::restoration

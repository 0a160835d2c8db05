#include "engine/restoration/priors.h"

#include <span>

namespace gibbs::restoration {

std::span<const PriorTraits> AllPriors() {
  using enum PriorTraits::Family;
  using enum variational::Potential::Kind;
  static constexpr auto kPriors = std::to_array<PriorTraits>({
      {"tv", kGradient},
      {"tv-anisotropic", kGradient},
      {"dct", kBlocks},
      {"nonlocal", kBlocks},
      {"tikhonov", kGradient, kQuadratic, 2, 1, 1},
      {"huber", kGradient, kHuber, 1, 0.2, 1},
      {"smooth-l1", kGradient, kSmoothAbsolute, 1, 0.1, 1.1},
      {"tgv", kTgv},
      {"lp", kGradient, kPower, 0, 1, 1.9},
      {"l0", kGradient, kCount, 0, 1, 2.8},
      {"truncated-quadratic", kGradient, kTruncatedQuadratic, 0, 1.6, 1.4},
      {"geman-mcclure", kGradient, kGemanMcClure, 0, 1.8, 1.9},
      {"hebert-leahy", kGradient, kHebertLeahy, 0, 0.7, 1.3},
      {"charbonnier", kGradient, kCharbonnier, 0, 0.2, 0.5},
      {"geman-reynolds", kGradient, kGemanReynolds, 0, 2, 3},
      {"haar", kFrame, kAbsolute, 1, 1, 2, variational::FrameKind::kHaar},
      {"daubechies", kFrame, kAbsolute, 1, 1, 2, variational::FrameKind::kDaubechies},
      {"dct-l1", kFrame, kAbsolute, 1, 1, 2, variational::FrameKind::kDct},
      {"pca", kFrame, kAbsolute, 1, 1, 2, variational::FrameKind::kPca},
      {"learnt", kBlocks},
  });
  return kPriors;
}

}  // namespace gibbs::restoration

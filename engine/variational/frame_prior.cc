#include "engine/variational/frame_prior.h"

#include <cmath>

#include "engine/core/arithmetic.h"
#include "engine/variational/dct_frame.h"
#include "engine/variational/nonlocal.h"

namespace gibbs {
namespace {

// Everything here is in deviations of the noise.
Image MakePilot(const Image& noisy, Effort effort) {
  if (effort == Effort::kFast) return ThresholdInFrame(noisy, 8, 2.8F, 2);
  const bool best = effort == Effort::kBest;
  return RefineByRepeats(noisy, ThresholdInFrame(noisy, 16, 2.5F, best ? 1 : 3), best ? 10 : 6);
}

}  // namespace

FrameStep ShrinkNoise(Image noisy, double sigma, double lambda, Effort effort) {
  Scale(noisy, 1 / sigma);
  FrameStep step;
  const auto weight = static_cast<float>(std::pow(std::clamp(lambda / sigma, 1e-10, 1e10), 2));
  const double minimum = ReweightInFrame(noisy, MakePilot(noisy, effort), weight, step.change);
  AddScaled(noisy, 0, -1, step.change, 0);
  const double data = Dot(step.change, step.change) / 2;
  Scale(step.change, sigma);
  step.energy = {sigma * sigma * data, sigma * sigma * (minimum - data)};
  return step;
}

}  // namespace gibbs

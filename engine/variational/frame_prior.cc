#include "engine/variational/frame_prior.h"

#include <cmath>
#include <numeric>

#include "engine/core/parallel.h"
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
  const int width = noisy.width();
  ForEachRow(noisy.extent(), 1, [&, gain = static_cast<float>(1 / sigma)](int row) {
    std::transform(noisy.Row(row), noisy.Row(row) + width, noisy.Row(row),
                   [gain](float value) { return value * gain; });
  });
  FrameStep step;
  const double minimum = ReweightInFrame(
      noisy, MakePilot(noisy, effort),
      static_cast<float>(std::pow(std::clamp(lambda / sigma, 1e-10, 1e10), 2)), step.change);
  const double data = SumOverRows(
      noisy.extent(), 1, 0.0, [&, gain = static_cast<float>(sigma)](int row, double& sum) {
        float* change = step.change.Row(row);
        std::transform(change, change + width, noisy.Row(row), change, std::minus());
        sum += std::transform_reduce(change, change + width, change, 0.0) / 2;
        std::transform(change, change + width, change,
                       [gain](float value) { return value * gain; });
      });
  step.energy = {sigma * sigma * data, sigma * sigma * (minimum - data)};
  return step;
}

}  // namespace gibbs

#include "engine/problems/frame_denoise.h"

#include <cmath>
#include <utility>

#include "engine/core/arithmetic.h"
#include "engine/core/dct.h"
#include "engine/problems/noise_level.h"
#include "engine/variational/frame_prior.h"

namespace gibbs {
namespace {

constexpr int kMostMixedChannels = 32;  // Mixing costs the square of their number.

// Calls `use(channel, weight)` for the channels that make up a component.
template <class Use>
void ForEachPart(int component, int channels, Use use) {
  const int first = component / kMostMixedChannels * kMostMixedChannels;
  const int count = std::min(kMostMixedChannels, channels - first);
  for (int at = 0; at < count; ++at) use(first + at, DctBasis(count, component - first, at));
}

}  // namespace

DenoiseResult DenoiseInFrame(const Image& noisy, float magnitude, const DenoiseOptions& options,
                             RunControl& control) {
  const int channels = noisy.channels();
  DenoiseResult result{noisy.Clone()};
  Measurement& energy = result.summary.measurement;
  double variance = 0;
  for (int component = 0; component < channels; ++component) {
    Image mixed(noisy.extent(), 1);
    ForEachPart(component, channels,
                [&](int channel, double weight) { AddScaled(noisy, channel, weight, mixed, 0); });
    const double sigma = options.sigma ? *options.sigma : EstimateNoise(mixed).sigma;
    variance += sigma * sigma / channels;
    // Below this, the noise is single precision's own.
    if (sigma > std::max(1e-6 * magnitude, 1e-30) && options.lambda != 0) {
      const double lambda = options.lambda.value_or(kLambdaPerSigma * sigma);
      // An interrupted job still cleans every component, the quick way, so that colours stay true.
      const std::optional<StopReason> interruption = control.Interruption();
      if (interruption) result.summary.stop_reason = *interruption;
      const FrameStep step = ShrinkNoise(std::move(mixed), sigma, lambda,
                                         interruption ? Effort::kFast : options.effort);
      ForEachPart(component, channels, [&](int channel, double weight) {
        AddScaled(step.change, 0, weight, result.image, channel);
      });
      energy.data_energy += step.energy.data_energy;
      energy.prior_energy += step.energy.prior_energy;
    }
    control.AddIterations(1);
    control.Report("shrinkage", (component + 1.0) / channels, energy,
                   [&] { return Thumbnail(result.image, std::identity()); });
  }
  result.sigma = options.sigma.value_or(std::sqrt(variance));
  result.lambda = options.lambda.value_or(kLambdaPerSigma * *result.sigma);
  return result;
}

double FrameDenoiseBytes(Extent extent, int channels) {
  return Image::Bytes(extent, channels + 1) + ShrinkNoiseBytes(extent);
}

}  // namespace gibbs

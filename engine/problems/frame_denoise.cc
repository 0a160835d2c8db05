#include "engine/problems/frame_denoise.h"

#include <cmath>
#include <utility>

#include "engine/problems/components.h"
#include "engine/problems/noise_level.h"
#include "engine/variational/frame_prior.h"

namespace gibbs {

RestorationResult DenoiseInFrame(const Image& noisy, float magnitude, const DenoiseOptions& options,
                                 RunControl& control) {
  const int channels = noisy.channels();
  RestorationResult result{noisy.Clone()};
  Measurement& energy = result.summary.measurement;
  double variance = 0;
  for (int component = 0; component < channels; ++component) {
    Image mixed = ExtractComponent(noisy, component);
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
      AddComponent(step.change, component, 1, result.image);
      energy.AddEnergy(step.energy);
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

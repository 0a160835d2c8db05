#include "engine/restoration/direct_denoise.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <utility>

#include "engine/restoration/blocks/components.h"
#include "engine/restoration/blocks/frame_prior.h"
#include "engine/restoration/noise/noise_level.h"
#include "engine/variational/solvers/rof.h"

namespace gibbs::restoration {
namespace {

// Of one frequency across the channels; in a volume, the mean over a few slices.
double ComponentNoise(const Image& noisy, int frequency) {
  const int count = std::min(noisy.extent().depth, 8);
  double variance = 0;
  for (int index = 0; index < count; ++index) {
    const Component slice{frequency, 0, (2 * index + 1) * noisy.extent().depth / (2 * count)};
    variance += std::pow(EstimateNoise(slice.Extract(noisy)).sigma, 2) / count;
  }
  return std::sqrt(variance);
}

}  // namespace

RestorationResult DenoiseInBlocks(const Image& noisy, float magnitude,
                                  const RestorationOptions& options, Prior prior,
                                  RunControl& control) {
  const int channels = noisy.channels();
  RestorationResult result{noisy.Clone()};
  Descent energy;
  const int slab = SlabSlices(options.spacing);
  const double share = 1.0 / SlabLayouts(noisy.extent(), slab);
  double variance = 0;
  for (int frequency = 0; frequency < channels; ++frequency) {
    const double sigma = options.sigma ? *options.sigma : ComponentNoise(noisy, frequency);
    variance += sigma * sigma / channels;
    // Below this, the noise is single precision's own.
    if (sigma > std::max(1e-6 * magnitude, 1e-30) && options.lambda != 0) {
      Shrinkage shrinkage =
          prior == Prior::kNonlocal ? Shrinkage::kNonlocal : DctShrinkage(options.effort);
      // An interrupted job still cleans every component, the quick way, so that colours stay true.
      if (const std::optional<StopReason> interruption = control.Interruption()) {
        result.summary.stop_reason = *interruption;
        shrinkage = Shrinkage::kQuick;
      }
      const double lambda = options.lambda ? *options.lambda / sigma : kLambdaPerSigma;
      for (const Component& component : ComponentsOf(noisy.extent(), slab, frequency)) {
        Image change;
        energy.Add(ShrinkPlane(component.Extract(noisy, 1 / sigma), {}, lambda, shrinkage, change),
                   share * sigma * sigma);
        component.Add(change, share * sigma, result.image);
      }
    }
  }
  energy.Report(
      control, [&] { return Thumbnail(noisy, std::identity()); },
      [&] { return Thumbnail(result.image, std::identity()); });
  result.summary.measurement = energy.end;
  result.sigma = options.sigma.value_or(std::sqrt(variance));
  result.lambda = options.lambda.value_or(kLambdaPerSigma * *result.sigma);
  return result;
}

RestorationResult DenoiseByTv(const Image& noisy, float magnitude,
                              const RestorationOptions& options, Prior prior, RunControl& control) {
  const bool by_axis = prior == Prior::kAnisotropicTv || options.anisotropic;
  RestorationResult result{.sigma = options.sigma, .lambda = options.lambda.value_or(0)};
  if (!options.lambda) {
    NoiseLevel level = EstimateNoise(noisy);
    result.sigma = level.sigma = options.sigma.value_or(level.sigma);
    result.lambda = level.TvWeight() * JointGain(noisy.channels(), by_axis);
  }
  // So small a weight moves no pixel by as much as single precision resolves.
  if (result.lambda <= std::max(1e-12 * magnitude, 1 / kMaxIntensity)) {
    result.lambda = 0;
    result.image = noisy.Clone();
    result.summary.measurement.lower_bound = 0;
    Stage stage(control, "primal-dual");
    for (const int fraction : {0, 1})
      stage.Report(fraction, result.summary.measurement,
                   [&] { return Thumbnail(noisy, std::identity()); });
    return result;
  }
  variational::PrimalDualTv solver(
      noisy, by_axis ? variational::TvNorm::kAnisotropic : variational::TvNorm::kIsotropic,
      result.lambda);
  const StopRule rule{
      .max_iterations = options.max_iterations.value_or(10000),
      .gap_tolerance = options.tolerance.value_or(ByEffort(options.effort, 1e-2, 1e-3, 1e-5)),
      .measure_interval = options.effort == Effort::kFast ? 8 : 16,
      .extrapolate_gap = true};
  result.summary = Drive(solver, rule, "primal-dual", control);
  result.image = std::move(solver).TakeSolution();
  return result;
}

}  // namespace gibbs::restoration

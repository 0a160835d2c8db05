#include "engine/restoration/noise/noise_models.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <memory>
#include <optional>
#include <utility>

#include "engine/core/holes.h"
#include "engine/core/statistics.h"
#include "engine/restoration/inputs.h"
#include "engine/restoration/noise/noise_level.h"
#include "engine/restoration/noise/noise_profile.h"
#include "engine/restoration/noise/spectrum_fit.h"
#include "engine/restoration/restore.h"

#include "engine/variational/operators/blur.h"
#include "engine/variational/penalties/fidelity.h"

namespace gibbs::restoration {
namespace {

// For values in units of the noise. `detail` is in those too.
Observation Observe(variational::Likelihood likelihood, NoisyValues noisy, Image start,
                    double detail, Effort effort, double spread = 1) {
  const NoiseLevel level{1, detail};
  const double known = noisy.weights.empty() ? 1 : Mean(noisy.weights);

  Observation observation{.tv_weight = level.TvWeight() * std::sqrt(known),
                          .edge = std::max(1.0, 0.3 * detail),
                          .block_lambda = kLambdaPerSigma};
  // Holes need a long descent from coarse structure to fine.
  observation.schedule = {.iterations = ByEffort(effort, 3, 5, 8),
                          .first_sigma = 1,
                          .last_sigma = 0.6,
                          .augmented = true,
                          .last_shrinkage = DctShrinkage(effort)};
  if (known < 1) {
    observation.schedule.iterations = ByEffort(effort, 10, 24, 60);
    observation.schedule.first_sigma = 2 * std::max(1.0, detail);
    observation.schedule.last_sigma = 1.6;
  }
  const int shared = noisy.weights.channels() > 1 ? 1 : start.channels();
  observation.data = {
      variational::Identity(Space::Of(start)),
      std::make_shared<variational::Fidelity>(variational::Observed{
          likelihood, std::move(noisy.values), std::move(noisy.weights), shared, spread})};
  observation.start = std::move(start);
  return observation;
}

NoisyScene Gaussian(NoisyValues noisy, float magnitude, const DenoiseOptions& denoising) {
  const RestorationOptions& options = denoising.restoration;
  const NoiseLevel level = EstimateNoise(noisy.values, noisy.weights);
  const double found = options.sigma ? *options.sigma
                       : denoising.keep_known
                           ? level.sigma
                           : NoiseProfile::Of(noisy.values, noisy.weights).WhiteEquivalent();
  const double sigma = level.Usable(denoising.strength * found, magnitude);
  Scale(noisy.values, 1 / sigma);
  Image start = noisy.values.Clone();
  NoisyScene scene{Observe(variational::Likelihood::kGaussian, std::move(noisy), std::move(start),
                           level.detail / sigma, options.effort),
                   found};
  scene.observation.image_unit = sigma;
  scene.observation.energy_unit = sigma * sigma;
  return scene;
}

NoisyScene Laplace(NoisyValues noisy, float magnitude, Effort effort) {
  const ValueRange range = UsualRange(noisy.values);
  const double unit = std::max({(range.greatest - range.least) / 16.0, 1e-5 * magnitude, 1e-30});
  Scale(noisy.values, 1 / unit);
  Image start = noisy.values.Clone();
  NoisyScene scene{
      Observe(variational::Likelihood::kLaplace, std::move(noisy), std::move(start), 1, effort)};
  scene.observation.image_unit = scene.observation.energy_unit = unit;
  scene.observation.tv_weight = 0.7;
  scene.observation.edge = 4;  // Large, or a non-convex prior would keep impulses as edges.
  return scene;
}

// Gives weight 0 to the values that TV with an l1 data term moves far. If most of those are the
// image's extremes, the noise is salt and pepper, and no other value is in doubt.
absl::Status DropImpulses(NoisyValues& noisy, float magnitude, RunControl& control) {
  const JobShare share(control, 0.2);
  const NoisyScene rough =
      Laplace({noisy.values.Clone(), noisy.weights.Clone()}, magnitude, Effort::kDefault);
  GIBBS_ASSIGN_OR_RETURN(
      RestorationResult fit,
      Restore(rough.observation, {.separate_channels = true, .effort = Effort::kFast}, {},
              control));
  Image& moves = fit.image;
  BlendInto(noisy.values, kSubtract, moves);
  const ValueRange range = UsualRange(noisy.values);
  const auto is_extreme = [&](float value) {
    return value <= range.least || value >= range.greatest;
  };
  const auto far = static_cast<float>(rough.observation.image_unit);
  const auto for_each_value = [&](int row, auto use) {
    for (int channel = 0; channel < moves.channels(); ++channel) {
      for (int x = 0; x < moves.width(); ++x)
        use(channel, x, is_extreme(noisy.values.Row(row, channel)[x]),
            std::abs(moves.Row(row, channel)[x]));
    }
  };
  const double votes =
      SumOverRows(moves.extent(), moves.channels(), 0.0, [&](int row, double& sum) {
        for_each_value(row, [&](int /*channel*/, int /*x*/, bool extreme, float move) {
          sum += move > 5 * far ? (extreme ? 1 : -3) : 0;
        });
      });
  Image weights = Space::Of(moves).Zeros();
  ForEachRow(moves.extent(), moves.channels(), [&](int row) {
    for_each_value(row, [&](int channel, int x, bool extreme, float move) {
      const bool impulse = votes > 0 ? extreme && move > far / 40 : move > far;
      weights.Row(row, channel)[x] =
          impulse                 ? 0
          : noisy.weights.empty() ? 1
                                  : noisy.weights.Row(row, channel % noisy.weights.channels())[x];
    });
  });
  noisy.weights = std::move(weights);
  FillHoles(noisy.weights, noisy.values);
  return absl::OkStatus();
}

Image Mapped(const Image& image, float (*map)(float)) {
  Image result = image.Clone();
  Transform(result, map);
  return result;
}

NoisyScene Poisson(NoisyValues noisy, float magnitude, const DenoiseOptions& options,
                   bool in_roots) {
  const CountScale scale = EstimateCountScale(noisy.values, noisy.weights, magnitude,
                                              options.noise.gain, options.noise.baseline);
  const double gain =
      std::max(1e-9 * magnitude + 1e-30, options.strength * options.strength * scale.gain);
  const auto baseline = static_cast<float>(scale.baseline);
  Transform(noisy.values, [=](float value) { return std::max(0.0F, value - baseline); });
  Scale(noisy.values, 1 / gain);
  Image roots = Mapped(noisy.values, [](float count) { return 2 * std::sqrt(count + 0.25F); });
  const double detail = EstimateNoise(roots).detail;
  const double deviation = std::sqrt(std::max(0.1, Mean(noisy.values)));
  Image start = in_roots ? std::move(roots) : noisy.values.Clone();
  NoisyScene scene{
      Observe(in_roots ? variational::Likelihood::kRootPoisson : variational::Likelihood::kPoisson,
              std::move(noisy), std::move(start), detail, options.restoration.effort),
      std::nullopt,
      {.kind = Noise::kPoisson, .gain = scale.gain, .baseline = scale.baseline}};
  scene.observation.energy_unit = gain;
  if (in_roots) {
    scene.to_intensity = [baseline, quarter = static_cast<float>(gain / 4)](Image& image) {
      Transform(image,
                [=](float root) { return baseline + (root > 0 ? quarter * root * root : 0); });
    };
  } else {
    scene.to_intensity = [baseline](Image& image) {
      Transform(image, [=](float value) { return baseline + value; });
    };
    scene.observation.image_unit = gain;
    scene.observation.tv_weight /= deviation;
    scene.observation.edge *= deviation;
  }
  return scene;
}

// Averaging logarithms lowers the mean. This scales an estimate so that it keeps the mean of the
// noisy intensities, in which bright scatterers count for no more than bright areas.
void KeepMean(const variational::Observed& logs, Image& estimate) {
  constexpr float kGreatestRatio = 12;  // Single-look speckle exceeds it once in 160,000 pixels.
  const float bright = UsualRange(estimate, logs.weights, 0.02).greatest;
  const auto spread = static_cast<float>(logs.spread);
  const std::complex<double> sums = SumOverRows(
      estimate.extent(), 8 * estimate.channels(), std::complex<double>(),
      [&](int row, std::complex<double>& sum) {
        for (int channel = 0; channel < estimate.channels(); ++channel) {
          const float* values = estimate.Row(row, channel);
          for (int x = 0; x < estimate.width(); ++x) {
            const float known =
                logs.weights.empty() ? 1 : logs.weights.Row(row, channel / logs.channels)[x];
            const double weight = known * std::min(values[x], bright);
            const float ratio = std::exp(spread * logs.values.Row(row, channel)[x]) / values[x];
            if (weight > 0) sum += std::complex(weight * std::min(ratio, kGreatestRatio), weight);
          }
        }
      });
  if (sums.imag() > 0) Scale(estimate, sums.real() / sums.imag());
}

NoisyScene Speckle(NoisyValues noisy, const DenoiseOptions& options, bool in_blocks) {
  // A logarithm needs zeros lifted; values this far below the usual ones are as good as zero.
  const auto floor =
      std::max(1e-30F, 1e-4F * UsualRange(noisy.values, noisy.weights, 0.35).greatest);
  Transform(noisy.values, [=](float value) { return std::log(std::max(value, floor)); });
  const NoiseLevel level = EstimateNoise(noisy.values, noisy.weights);
  Spectrum shape = EstimateSteadySpectrum(noisy.values, noisy.weights);
  const float measured = TotalOf(shape);
  for (float& own : shape) own = measured > 0 ? own / measured : 1;
  // The variance of the logarithm is trigamma(L), near 1 / L + 0.6 / L^2.
  const double variance = std::max<double>(1e-6, measured);
  const double looks = options.noise.looks.value_or(
      std::max(0.5, (1 + std::sqrt(1 + 2.4 * variance)) / (2 * variance)));
  // The data term counts each pixel on its own, so correlated speckle is worth fewer looks. Block
  // priors know its spectrum, and need little of that allowance.
  constexpr double kCorrelationPower = 0.25;  // Fitted on the even half of Set12.
  const double white_looks =
      looks / std::pow(kSubbands[0].MeanOf(shape), in_blocks ? kCorrelationPower : 1);
  const double spread = std::clamp(options.strength / std::sqrt(white_looks), 1e-3, 4.0);
  const int channels = noisy.values.channels();
  Scale(noisy.values, 1 / spread);
  Image start = noisy.values.Clone();
  Transform(start,
            [bias = static_cast<float>(0.55 * spread)](float value) { return value + bias; });
  NoisyScene scene{Observe(variational::Likelihood::kLogGamma, std::move(noisy), std::move(start),
                           level.detail / spread, options.restoration.effort, spread),
                   std::nullopt,
                   {.kind = Noise::kSpeckle, .looks = looks}};
  scene.observation.image_unit = spread;
  if (!IsWhite(shape)) scene.observation.schedule.spectra.assign(channels, shape);

  scene.to_intensity = [data = std::static_pointer_cast<variational::Fidelity>(
                            scene.observation.data.penalty)](Image& image) {
    Transform(image, [](float value) { return std::exp(std::min(value, 80.0F)); });
    KeepMean(data->observed(), image);
  };
  return scene;
}

}  // namespace

absl::StatusOr<NoisyScene> ObserveNoise(NoisyValues noisy, const DenoiseOptions& options,
                                        Method method, RunControl& control) {
  GIBBS_ASSIGN_OR_RETURN(const float magnitude, CheckedMagnitude("image", noisy.values));
  const Noise kind = options.noise.kind;
  const bool in_blocks = method.solver == RestorationSolver::kSplitting;
  if (kind == Noise::kImpulse) {
    if (!in_blocks) return Laplace(std::move(noisy), magnitude, options.restoration.effort);
    GIBBS_RETURN_IF_ERROR(DropImpulses(noisy, magnitude, control));
  }
  if (kind == Noise::kSpeckle) return Speckle(std::move(noisy), options, in_blocks);
  if (kind != Noise::kPoisson) return Gaussian(std::move(noisy), magnitude, options);
  const float least = RangeOf(noisy.values).least;
  GIBBS_REQUIRE(least >= 0 || options.noise.baseline, "image: it has the value ", least,
                ", but counts are never negative; give the baseline if one was subtracted");
  return Poisson(std::move(noisy), magnitude, options, in_blocks);
}

}  // namespace gibbs::restoration

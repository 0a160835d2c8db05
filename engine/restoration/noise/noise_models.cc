#include "engine/restoration/noise/noise_models.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "engine/core/holes.h"
#include "engine/core/statistics.h"
#include "engine/restoration/inputs.h"
#include "engine/restoration/noise/noise_level.h"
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

NoisyScene Gaussian(NoisyValues noisy, float magnitude, const RestorationOptions& options) {
  const NoiseLevel level = EstimateNoise(noisy.values, noisy.weights);
  const double sigma = level.Usable(options.sigma, magnitude);
  Scale(noisy.values, 1 / sigma);
  Image start = noisy.values.Clone();
  NoisyScene scene{Observe(variational::Likelihood::kGaussian, std::move(noisy), std::move(start),
                           level.detail / sigma, options.effort),
                   sigma};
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
  const double gain = options.noise.gain ? *options.noise.gain
                                         : EstimateGain(noisy.values, noisy.weights, magnitude);
  Scale(noisy.values, 1 / gain);
  Image roots = Mapped(noisy.values, [](float count) { return 2 * std::sqrt(count + 0.25F); });
  const double detail = EstimateNoise(roots).detail;
  const double deviation = std::sqrt(std::max(0.1, Mean(noisy.values)));
  Image start = in_roots ? std::move(roots) : noisy.values.Clone();
  NoisyScene scene{
      Observe(in_roots ? variational::Likelihood::kRootPoisson : variational::Likelihood::kPoisson,
              std::move(noisy), std::move(start), detail, options.restoration.effort),
      std::nullopt,
      {Noise::kPoisson, gain}};
  scene.observation.energy_unit = gain;
  if (in_roots) {
    scene.to_intensity = [quarter = static_cast<float>(gain / 4)](Image& image) {
      Transform(image, [=](float root) { return root > 0 ? quarter * root * root : 0; });
    };
  } else {
    scene.observation.image_unit = gain;
    scene.observation.tv_weight /= deviation;
    scene.observation.edge *= deviation;
  }
  return scene;
}

NoisyScene Speckle(NoisyValues noisy, const DenoiseOptions& options) {
  // A logarithm needs zeros lifted; values this far below the mean are as good as zero.
  const auto floor = static_cast<float>(std::max(1e-30, 1e-4 * Mean(noisy.values)));
  Transform(noisy.values, [=](float value) { return std::log(std::max(value, floor)); });
  const NoiseLevel level = EstimateNoise(noisy.values, noisy.weights);
  // The variance of the logarithm is trigamma(L), near 1 / L + 0.6 / L^2.
  const double variance = std::max(1e-6, level.sigma * level.sigma);
  const double looks = options.noise.looks.value_or(
      std::max(0.5, (1 + std::sqrt(1 + 2.4 * variance)) / (2 * variance)));
  const double spread = 1 / std::sqrt(looks);
  Scale(noisy.values, 1 / spread);
  Image start = noisy.values.Clone();
  Transform(start,
            [bias = static_cast<float>(0.55 * spread)](float value) { return value + bias; });
  NoisyScene scene{Observe(variational::Likelihood::kLogGamma, std::move(noisy), std::move(start),
                           level.detail / spread, options.restoration.effort, spread),
                   std::nullopt,
                   {.kind = Noise::kSpeckle, .looks = looks}};
  scene.observation.image_unit = spread;
  scene.to_intensity = [](Image& image) {
    Transform(image, [](float value) { return std::exp(std::min(value, 80.0F)); });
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
  if (kind <= Noise::kImpulse) return Gaussian(std::move(noisy), magnitude, options.restoration);
  const float least = RangeOf(noisy.values).least;
  GIBBS_REQUIRE(least >= 0, "image: it has the value ", least, ", but ",
                kind == Noise::kPoisson ? "counts" : "intensities (not decibels)",
                " are never negative");
  return kind == Noise::kPoisson ? Poisson(std::move(noisy), magnitude, options, in_blocks)
                                 : Speckle(std::move(noisy), options);
}

}  // namespace gibbs::restoration

#include "engine/problems/denoise.h"

#include <algorithm>
#include <utility>

#include "engine/restoration/direct_denoise.h"
#include "engine/restoration/noise/noise_models.h"

#include "engine/core/checks.h"
#include "engine/core/holes.h"
#include "engine/restoration/blocks/frame_prior.h"
#include "engine/restoration/inputs.h"
#include "engine/restoration/method.h"
#include "engine/restoration/restore.h"
#include "engine/variational/solvers/rof.h"

namespace gibbs {
namespace {

bool IsPlain(const DenoiseOptions& options, bool masked) {
  return options.noise.kind == Noise::kGaussian && !masked;
}

// The fused solver, which has a lower bound, covers the common case of total variation.
bool IsFusedTv(Extent extent, const DenoiseOptions& options, bool masked, Method method) {
  return IsPlain(options, masked) && extent.depth == 1 && options.restoration.spacing.y == 1 &&
         method.solver == RestorationSolver::kPrimalDual &&
         (method.prior == Prior::kTv || method.prior == Prior::kAnisotropicTv) &&
         !options.restoration.separate_channels &&
         options.restoration.reweightings.value_or(0) == 0;
}

absl::StatusOr<DenoiseResult> DenoiseDirectly(const Image& noisy, const RestorationOptions& options,
                                              Method method, RunControl& control) {
  GIBBS_ASSIGN_OR_RETURN(const float magnitude, restoration::CheckedMagnitude("image", noisy));
  const auto solve = method.solver == RestorationSolver::kShrinkage ? restoration::DenoiseInBlocks
                                                                    : restoration::DenoiseByTv;
  GIBBS_ASSIGN_OR_RETURN(
      RestorationResult result,
      restoration::WithLCurve(options, method, control, [&](const RestorationOptions& trial) {
        return solve(noisy, magnitude, trial, method.prior, control);
      }));

  return DenoiseResult{std::move(result)};
}

// 1 where a pixel is known, and 0 where it is missing.
absl::StatusOr<Image> WeightsOf(const Labeling& missing) {
  Image weights(missing.extent(), missing.channels());
  ForEachRow(missing.extent(), missing.channels(), [&](int row) {
    for (int channel = 0; channel < missing.channels(); ++channel)
      std::transform(missing.Row(row, channel), missing.Row(row, channel) + missing.width(),
                     weights.Row(row, channel), std::logical_not());
  });
  GIBBS_REQUIRE(Mean(weights) > 0, "mask: it marks every pixel as missing; known pixels are 0");
  return weights;
}

}  // namespace

absl::StatusOr<Method> DenoiseMethod(const DenoiseOptions& options, bool masked) {
  const RestorationOptions& shared = options.restoration;
  const auto& [kind, gain, looks] = options.noise;
  GIBBS_REQUIRE(!gain || kind == Noise::kPoisson, "gain: it applies to the noise poisson");
  GIBBS_REQUIRE(!looks || kind == Noise::kSpeckle, "looks: it applies to the noise speckle");
  GIBBS_REQUIRE(!shared.sigma || kind <= Noise::kImpulse, "sigma: this noise takes ",
                kind == Noise::kPoisson ? "gain" : "looks", " in its place");
  GIBBS_REQUIRE(!gain || (*gain >= 1e-30 && *gain <= kMaxIntensity), "gain: ", *gain,
                " is not from 1e-30 to 1e30");
  GIBBS_REQUIRE(!looks || (*looks >= 0.5 && *looks <= 1e6), "looks: ", *looks,
                " is not from 0.5 to 1e6");
  Prior standard =
      shared.effort == Effort::kBest && !shared.solver ? Prior::kNonlocal : Prior::kDct;
  if (shared.lambda || shared.max_iterations) standard = Prior::kTv;
  return restoration::ChooseMethod(shared, {.standard = standard,
                                            .gaussian = kind == Noise::kGaussian,
                                            .has_operator = false,
                                            .pixelwise = true,
                                            .one_step = IsPlain(options, masked)});
}

absl::StatusOr<DenoiseResult> Denoise(const Image& noisy, const Labeling& missing,
                                      const DenoiseOptions& options, RunControl& control) {
  GIBBS_ASSIGN_OR_RETURN(const Method method, DenoiseMethod(options, !missing.empty()));
  GIBBS_RETURN_IF_ERROR(CheckNotEmpty("image", noisy));
  GIBBS_RETURN_IF_ERROR(CheckMask("mask", missing, noisy.extent(), noisy.channels()));
  if (method.solver == RestorationSolver::kShrinkage ||
      IsFusedTv(noisy.extent(), options, !missing.empty(), method))
    return DenoiseDirectly(noisy, options.restoration, method, control);
  restoration::NoisyValues samples{noisy.Clone()};
  if (!missing.empty()) {
    GIBBS_ASSIGN_OR_RETURN(samples.weights, WeightsOf(missing));
    FillHoles(samples.weights, samples.values);
  }
  GIBBS_ASSIGN_OR_RETURN(const restoration::NoisyScene scene,
                         restoration::ObserveNoise(std::move(samples), options, method, control));
  GIBBS_ASSIGN_OR_RETURN(RestorationResult result,
                         restoration::SweepAndRestore(scene.observation, scene.sigma,
                                                      options.restoration, method, control));
  if (scene.to_intensity) scene.to_intensity(result.image);
  return DenoiseResult{std::move(result), scene.noise};
}

double DenoiseBytes(Extent extent, int channels, bool masked, const DenoiseOptions& options,
                    Method method) {
  const Space image{extent, channels};
  const double kept = options.restoration.l_curve_points > 0 ? image.Bytes() : 0;
  if (method.solver == RestorationSolver::kShrinkage) {
    return kept + image.Bytes() +
           restoration::ShrinkComponentsBytes(extent, restoration::Shrinkage::kNonlocal);
  }
  if (IsFusedTv(extent, options, masked, method))
    return kept + variational::PrimalDualTv::Bytes(extent, channels);
  // Impulses are found with total variation.
  const restoration::ObservationSize size{image, image, 2 * image.Bytes()};
  return std::max(
      restoration::RestoreBytes(size, options.restoration, method),
      options.noise.kind == Noise::kImpulse ? restoration::RestoreBytes(size, {}, {}) : 0);
}

}  // namespace gibbs

#include "engine/problems/denoise.h"

#include <algorithm>
#include <utility>

#include "engine/restoration/direct_denoise.h"
#include "engine/restoration/learnt/learnt_prior.h"
#include "engine/restoration/noise/noise_models.h"

#include "engine/core/checks.h"
#include "engine/core/holes.h"
#include "engine/core/opencv_view.h"
#include "engine/core/statistics.h"
#include "engine/restoration/blocks/frame_prior.h"
#include "engine/restoration/inputs.h"
#include "engine/restoration/method.h"
#include "engine/restoration/noise/bias.h"
#include "engine/restoration/noise/noise_level.h"
#include "engine/restoration/restore.h"
#include "engine/variational/solvers/rof.h"

namespace gibbs {
namespace {

// Rician noise is removed as if it were, and then its bias.
bool IsAdditive(Noise kind) { return kind == Noise::kGaussian || kind == Noise::kRician; }

bool IsPlain(const DenoiseOptions& options, bool masked) {
  return IsAdditive(options.noise.kind) && !masked;
}

// The fused solver, which has a lower bound, covers the common case of total variation.
bool IsFusedTv(Extent extent, const DenoiseOptions& options, bool masked, Method method) {
  return IsPlain(options, masked) && extent.depth == 1 && options.restoration.spacing.y == 1 &&
         method.solver == RestorationSolver::kPrimalDual &&
         (method.prior == Prior::kTv || method.prior == Prior::kAnisotropicTv) &&
         !options.restoration.separate_channels &&
         options.restoration.reweightings.value_or(0) == 0;
}

absl::StatusOr<DenoiseResult> DenoiseDirectly(const Image& noisy, const DenoiseOptions& options,
                                              Method method, RunControl& control) {
  GIBBS_ASSIGN_OR_RETURN(const float magnitude, restoration::CheckedMagnitude("image", noisy));
  Prior used = method.prior;
  const auto solve = [&](const RestorationOptions& trial) {
    DenoiseOptions own = options;
    own.restoration = trial;
    return method.solver == RestorationSolver::kShrinkage
               ? restoration::DenoiseInBlocks(noisy, magnitude, own, used, control)
               : restoration::DenoiseByTv(noisy, magnitude, own, used, control);
  };
  DenoiseResult result;
  GIBBS_ASSIGN_OR_RETURN(static_cast<RestorationResult&>(result),
                         restoration::WithLCurve(options.restoration, method, control, solve));
  result.prior = used;
  return result;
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

absl::Status CheckNoise(const DenoiseOptions& options, bool masked) {
  const auto& [kind, gain, looks, baseline, speckle_form] = options.noise;
  GIBBS_REQUIRE(!(gain || baseline) || kind == Noise::kPoisson, gain ? "gain" : "baseline",
                ": it applies to the noise poisson");
  GIBBS_REQUIRE(!(looks || speckle_form) || kind == Noise::kSpeckle,
                looks ? "looks" : "speckle_form", ": it applies to the noise speckle");
  GIBBS_REQUIRE(!options.restoration.sigma || IsAdditive(kind) || kind == Noise::kImpulse,
                "sigma: this noise takes ", kind == Noise::kPoisson ? "gain" : "looks",
                " in its place");
  GIBBS_REQUIRE(!gain || (*gain >= 1e-30 && *gain <= kMaxIntensity), "gain: ", *gain,
                " is not from 1e-30 to 1e30");
  GIBBS_REQUIRE(!looks || (*looks >= 0.5 && *looks <= 1e6), "looks: ", *looks,
                " is not from 0.5 to 1e6");
  GIBBS_REQUIRE(!baseline || std::abs(*baseline) <= kMaxIntensity, "baseline: ", *baseline,
                " is not from -1e30 to 1e30");
  GIBBS_REQUIRE(options.strength >= 0 && options.strength <= 10, "strength: ", options.strength,
                " is not from 0 to 10");
  GIBBS_REQUIRE(!options.keep_known || masked,
                "mask: inpainting needs one, to mark the pixels to fill in");
  GIBBS_REQUIRE(!options.keep_known || speckle_form != SpeckleForm::kComplex,
                "keep_known: complex values become amplitudes, and cannot be kept");
  return absl::OkStatus();
}

// Speckle is in intensities here. `weights` is empty or 0 where a value is missing.
absl::StatusOr<DenoiseResult> Solve(const Image& noisy, const Image& weights,
                                    DenoiseOptions options, Method method, RunControl& control) {
  restoration::NoisyValues samples{.weights = weights.Clone()};
  const bool direct = method.solver == RestorationSolver::kShrinkage ||
                      IsFusedTv(noisy.extent(), options, !weights.empty(), method);
  if (!direct) samples.values = noisy.Clone();
  if (!weights.empty()) FillHoles(weights, samples.values);
  std::optional<double>& sigma = options.restoration.sigma;
  if (options.noise.kind == Noise::kRician) {
    const Image& values = direct ? noisy : samples.values;
    GIBBS_RETURN_IF_ERROR(CheckIntensities("image", values).status());
    GIBBS_REQUIRE(UsualRange(values).least >= 0,
                  "image: it has negative values, but magnitudes are never negative");
    if (!sigma) sigma = restoration::EstimateRicianSigma(values, weights);
  }
  DenoiseResult result;
  if (direct) {
    GIBBS_ASSIGN_OR_RETURN(result, DenoiseDirectly(noisy, options, method, control));
  } else {
    GIBBS_ASSIGN_OR_RETURN(const restoration::NoisyScene scene,
                           restoration::ObserveNoise(std::move(samples), options, method, control));
    GIBBS_ASSIGN_OR_RETURN(static_cast<RestorationResult&>(result),
                           restoration::SweepAndRestore(scene.observation, scene.sigma,
                                                        options.restoration, method, control));
    if (scene.to_intensity) scene.to_intensity(result.image);
    result.noise = scene.noise;
    result.prior = method.prior;
  }
  if (options.noise.kind == Noise::kRician && options.strength * *sigma > 1e-30 &&
      result.lambda > 0)
    restoration::RemoveRicianBias(std::min(1.0, options.strength) * *sigma, result.image);
  result.noise.kind = options.noise.kind;
  return result;
}

void RestoreKnown(const Image& input, const Image& weights, Image& result) {
  ForEachRow(input.extent(), input.channels(), [&](int row) {
    for (int channel = 0; channel < input.channels(); ++channel) {
      const float* known = weights.Row(row, channel % weights.channels());
      for (int x = 0; x < input.width(); ++x) {
        if (known[x] > 0) result.Row(row, channel)[x] = input.Row(row, channel)[x];
      }
    }
  });
}

// The lesser weight of each pair of channels.
Image PairWeights(Image weights) {
  if (weights.channels() < 2) return weights;
  Image pairs(weights.extent(), weights.channels() / 2);
  for (int pair = 0; pair < pairs.channels(); ++pair) {
    cv::Mat own = AsMat(pairs, pair);
    cv::min(AsMat(weights, 2 * pair), AsMat(weights, 2 * pair + 1), own);
  }
  return pairs;
}

}  // namespace

absl::StatusOr<Method> DenoiseMethod(const DenoiseOptions& options, bool masked, Space image) {
  const RestorationOptions& shared = options.restoration;
  GIBBS_RETURN_IF_ERROR(CheckNoise(options, masked));
  Prior standard =
      shared.effort == Effort::kBest && !shared.solver ? Prior::kNonlocal : Prior::kDct;
  if (shared.lambda || shared.max_iterations) standard = Prior::kTv;
  return restoration::ChooseMethod(
      shared,
      {.standard = standard,
       .gaussian = IsAdditive(options.noise.kind),
       .has_operator = false,
       .pixelwise = true,
       .one_step = IsPlain(options, masked),
       .picture = restoration::SuitsLearntPrior(
           image.extent, options.noise.speckle_form == SpeckleForm::kComplex ? image.channels / 2
                                                                             : image.channels),
       .learnt_is_better = IsPlain(options, masked)});
}

absl::StatusOr<DenoiseResult> Denoise(const Image& noisy, const Labeling& missing,
                                      const DenoiseOptions& options, RunControl& control) {
  GIBBS_ASSIGN_OR_RETURN(const Method method,
                         DenoiseMethod(options, !missing.empty(), Space::Of(noisy)));
  GIBBS_RETURN_IF_ERROR(CheckNotEmpty("image", noisy));
  GIBBS_RETURN_IF_ERROR(CheckMask("mask", missing, noisy.extent(), noisy.channels()));
  GIBBS_ASSIGN_OR_RETURN(Image weights, missing.empty() ? Image() : WeightsOf(missing));
  DenoiseResult result;
  if (options.noise.kind == Noise::kSpeckle) {
    const SpeckleForm form = options.noise.speckle_form.value_or(SpeckleForm::kIntensity);
    Image filled = weights.empty() ? Image() : noisy.Clone();
    if (!weights.empty()) FillHoles(weights, filled);
    GIBBS_ASSIGN_OR_RETURN(filled,
                           restoration::ToIntensity(weights.empty() ? noisy : filled, form));
    if (form == SpeckleForm::kComplex) weights = PairWeights(std::move(weights));
    GIBBS_ASSIGN_OR_RETURN(result, Solve(filled, weights, options, method, control));
    restoration::FromIntensity(form, result.image);
    result.noise.speckle_form = form;
  } else {
    GIBBS_ASSIGN_OR_RETURN(result, Solve(noisy, weights, options, method, control));
  }
  if (options.keep_known) RestoreKnown(noisy, weights, result.image);
  return result;
}

double DenoiseBytes(Extent extent, int channels, bool masked, const DenoiseOptions& options,
                    Method method) {
  const Space image{extent, channels};
  const double kept = options.restoration.l_curve_points > 0 ? image.Bytes() : 0;
  if (method.solver == RestorationSolver::kShrinkage) {
    return kept + image.Bytes() + restoration::ShrinkComponentsBytes(extent, method.prior);
  }
  if (IsFusedTv(extent, options, masked, method))
    return kept + variational::PrimalDualTv::Bytes(extent, channels);
  // The data term has values and weights. Speckle has intensities too, and impulses are found with
  // total variation on a copy.
  const bool impulses = options.noise.kind == Noise::kImpulse;
  const int copies = (masked ? 3 : 1) + (IsAdditive(options.noise.kind) ? 0 : 2);
  return std::max(restoration::RestorePixelwiseBytes(image, copies, options.restoration, method),
                  impulses ? restoration::RestorePixelwiseBytes(image, copies, {}, {}) : 0);
}

}  // namespace gibbs

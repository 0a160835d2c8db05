#include "engine/problems/denoise.h"

#include <cmath>

#include "engine/problems/frame_denoise.h"
#include "engine/problems/noise_level.h"
#include "engine/variational/primal_dual.h"

namespace gibbs {
namespace {

// Fitted to the weights of least error on photographs: the share of sigma grows as noise comes to
// dominate the detail.
double ChooseLambda(double sigma, double detail, TvNorm norm, int channels) {
  if (sigma == 0) return 0;
  const double dominance = sigma / std::max(sigma, detail);
  const double share = 0.88 * std::sqrt(dominance);
  return sigma * share * std::pow(channels, 0.35) * (norm == TvNorm::kIsotropic ? 1 : 0.85);
}

}  // namespace

absl::Status DenoiseOptions::Validate() const {
  GIBBS_RETURN_IF_ERROR(CheckIntensity("sigma", sigma));
  GIBBS_RETURN_IF_ERROR(CheckIntensity("lambda", lambda));
  GIBBS_REQUIRE(!tolerance || (*tolerance >= 1e-6 && *tolerance <= 1), "tolerance: ", *tolerance,
                " is not from 1e-6 to 1");
  GIBBS_REQUIRE(max_iterations.value_or(1) >= 1, "max_iterations: ", *max_iterations,
                " is below 1");
  GIBBS_REQUIRE(prior != DenoisePrior::kDct || !(tolerance || max_iterations),
                tolerance ? "tolerance" : "max_iterations",
                ": the prior dct is solved in one exact step; it applies to tv and tv-anisotropic");
  return absl::OkStatus();
}

absl::StatusOr<RestorationResult> Denoise(const Image& noisy, const DenoiseOptions& options,
                                          RunControl& control) {
  GIBBS_RETURN_IF_ERROR(options.Validate());
  GIBBS_ASSIGN_OR_RETURN(const float magnitude, CheckRestorable(noisy));
  if (options.ChoosePrior() == DenoisePrior::kDct) {
    return DenoiseInFrame(noisy, magnitude, options, control);
  }

  const TvNorm norm =
      options.prior == DenoisePrior::kAnisotropicTv ? TvNorm::kAnisotropic : TvNorm::kIsotropic;
  RestorationResult result{.sigma = options.sigma, .lambda = options.lambda.value_or(0)};
  if (!options.lambda) {
    const NoiseLevel level = EstimateNoise(noisy);
    result.sigma = options.sigma.value_or(level.sigma);
    result.lambda = ChooseLambda(*result.sigma, level.detail, norm, noisy.channels());
  }
  // So small a weight moves no pixel by as much as single precision resolves.
  if (result.lambda <= std::max(1e-12 * magnitude, 1 / kMaxIntensity)) {
    result.lambda = 0;
    result.image = noisy.Clone();
    result.summary.measurement.lower_bound = 0;
    return result;
  }

  PrimalDualTv solver(noisy, norm, result.lambda);
  const StopRule rule{
      .max_iterations = options.max_iterations.value_or(10000),
      .gap_tolerance = options.tolerance.value_or(ByEffort(options.effort, 1e-2, 1e-3, 1e-5)),
      .measure_interval = options.effort == Effort::kFast ? 8 : 16,
      .extrapolate_gap = true};
  result.summary = Drive(solver, rule, "primal-dual", control);
  result.image = std::move(solver).TakeSolution();
  return result;
}

double DenoiseBytes(Extent extent, int channels, DenoisePrior prior) {
  return prior == DenoisePrior::kDct ? FrameDenoiseBytes(extent, channels)
                                     : PrimalDualTv::Bytes(extent, channels);
}

}  // namespace gibbs

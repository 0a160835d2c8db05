#include "engine/problems/inverse.h"

#include <algorithm>
#include <cmath>
#include <memory>

#include "engine/core/checks.h"
#include "engine/restoration/inputs.h"
#include "engine/restoration/learnt/learnt_prior.h"
#include "engine/restoration/method.h"
#include "engine/restoration/noise/noise_level.h"
#include "engine/restoration/restore.h"
#include "engine/variational/solvers/quadratic_fit.h"

namespace gibbs {
namespace {

// Enough for the coarse structure of a least-squares fit, and too few for its noise.
constexpr int kStartingSteps = 6;

absl::Status CheckOperator(variational::LinearOperator& map) {
  constexpr double kTolerance = 1e-3;
  constexpr int kPowerIterations = 8;
  const Image u = variational::RandomImage(map.domain(), 1);
  const Image v = variational::RandomImage(map.range(), 2);
  const Image forward = map(u);
  const double there = Dot(forward, v);
  const double back = Dot(u, map.Adjoint(v));
  GIBBS_REQUIRE(Dot(forward, forward) > 0, "operator: its results are zero or not finite");
  GIBBS_REQUIRE(std::abs(there - back) <= kTolerance * std::sqrt(Dot(forward, forward) * Dot(v, v)),
                "operator: ApplyAdjoint is not the transpose of Apply: <H u, v> is ", there,
                ", but <u, H' v> is ", back);
  const double least = variational::MeasureNormSquared(map, kPowerIterations);
  GIBBS_REQUIRE(std::isfinite(map.NormSquared()) && map.NormSquared() >= (1 - kTolerance) * least,
                "operator: NormSquared is ", map.NormSquared(),
                ", but H'H has an eigenvalue of at least ", least);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<RestorationResult> SolveInverse(variational::LinearOperator& map,
                                               const Image& observed,
                                               const RestorationOptions& options,
                                               RunControl& control, const Image& known) {
  const auto [extent, channels] = map.domain();
  GIBBS_ASSIGN_OR_RETURN(
      const Method method,
      restoration::ChooseMethod(
          options,
          {.standard = Prior::kTv, .picture = restoration::SuitsLearntPrior(extent, channels)}));
  GIBBS_REQUIRE(std::min({extent.width, extent.height, extent.depth, channels}) > 0,
                "operator: its domain is empty");
  GIBBS_RETURN_IF_ERROR(CheckExtent("observed", observed, map.range().extent));
  GIBBS_REQUIRE(observed.channels() == map.range().channels, "observed: it has ",
                observed.channels(), " channels, but the operator gives ", map.range().channels);
  GIBBS_ASSIGN_OR_RETURN(const float magnitude,
                         restoration::CheckedMagnitude("observed", observed));
  GIBBS_RETURN_IF_ERROR(restoration::CheckWeights("known", known, observed));
  GIBBS_RETURN_IF_ERROR(CheckOperator(map));

  const double sigma = restoration::EstimateNoise(observed, known).Usable(options.sigma, magnitude);
  Image values = observed.Clone();
  Scale(values, 1 / sigma);
  const variational::Term data{variational::Operator(&map, [](auto* /*borrowed*/) {}),
                               restoration::GaussianFidelity(std::move(values), known.Clone())};
  Image start = map.domain().Zeros();
  variational::QuadraticFit fit(map.domain());
  fit.AddData(data);
  fit.Improve(start, kStartingSteps);

  const double gain = std::sqrt(map.NormSquared());
  restoration::Observation observation = restoration::InverseDefaults(
      sigma, std::max(1.0, gain * restoration::EstimateNoise(start).detail), options.effort, gain);
  observation.data = data;
  observation.start = std::move(start);
  return restoration::SweepAndRestore(observation, sigma, options, method, control);
}

}  // namespace gibbs

#include "engine/restoration/method.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include "engine/core/checks.h"
#include "engine/restoration/priors.h"

namespace gibbs::restoration {
namespace {

using Family = PriorTraits::Family;
using enum RestorationSolver;

// The fastest comes first.
std::vector<RestorationSolver> SolversFor(const PriorTraits& prior, bool synthesis,
                                          const DataForm& form) {
  using enum variational::Potential::Kind;
  if (prior.family == Family::kBlocks) return {form.one_step ? kShrinkage : kSplitting};
  const variational::Potential potential{prior.potential};
  std::vector<RestorationSolver> solvers;
  if (potential.convex()) {
    const bool analysis = prior.family == Family::kFrame && !synthesis;
    solvers = analysis || form.has_operator ? std::vector{kAdmm, kPrimalDual}
                                            : std::vector{kPrimalDual, kAdmm};
    const bool by_gradients =
        !analysis && (synthesis || form.has_operator || potential.kind != kAbsolute);
    if (form.gaussian) solvers.insert(by_gradients ? solvers.begin() : solvers.end(), kFista);
  } else {
    solvers = {kGnc};
  }
  if (potential.kind != kAbsolute && potential.kind != kCount) solvers.push_back(kArtur);
  if (potential.kind != kAbsolute && !potential.has_sharp_corner()) solvers.push_back(kLegend);
  if (potential.kind == kTruncatedQuadratic) solvers.push_back(kMeanField);
  if (prior.family == Family::kGradient && form.pixelwise) solvers.push_back(kLabels);
  return solvers;
}

absl::Status CheckRanges(const RestorationOptions& options, const DataForm& form) {
  for (const auto& [field, value] :
       {std::pair("sigma", options.sigma), {"lambda", options.lambda}, {"delta", options.delta}}) {
    GIBBS_RETURN_IF_ERROR(CheckIntensity(field, value));
  }
  GIBBS_REQUIRE(options.lambda != 0 || !form.has_operator, "lambda: 0 is not above 0");
  GIBBS_REQUIRE(options.lambda != 0 || options.l_curve_points == 0,
                "l_curve: it needs a lambda above 0");
  GIBBS_REQUIRE(options.delta != 0, "delta: 0 is not above 0");
  const double tolerance = options.tolerance.value_or(1);
  GIBBS_REQUIRE(tolerance >= 1e-6 && tolerance <= 1, "tolerance: ", tolerance,
                " is not from 1e-6 to 1");
  GIBBS_REQUIRE(options.max_iterations.value_or(1) >= 1,
                "max_iterations: ", *options.max_iterations, " is below 1");
  const double power = options.power.value_or(0.5);
  GIBBS_REQUIRE(power > 0 && power < 1, "power: ", power, " is not between 0 and 1");
  const int rounds = options.reweightings.value_or(0);
  GIBBS_REQUIRE(rounds >= 0 && rounds <= 10, "reweightings: ", rounds, " is not from 0 to 10");
  const int levels = options.levels.value_or(kDefaultLevels);
  GIBBS_REQUIRE(levels >= 2 && levels <= 256, "levels: ", levels, " is not from 2 to 256");
  GIBBS_RETURN_IF_ERROR(CheckSpacing(options.spacing));
  return CheckLCurvePoints(options.l_curve_points);
}

// An error if an option is given that the prior has no use for.
template <class Fits>
absl::Status CheckApplies(const char* field, bool given, const PriorTraits& prior, Fits fits) {
  if (!given || fits(prior)) return absl::OkStatus();
  std::vector<const char*> names;
  for (const PriorTraits& other : AllPriors()) {
    if (fits(other)) names.push_back(other.name);
  }
  return Invalid(field, ": it does not apply to the prior ", prior.name, ", but to ",
                 absl::StrJoin(names, ", "));
}

absl::Status CheckFitsPrior(const RestorationOptions& options, const PriorTraits& prior) {
  using Traits = const PriorTraits&;
  const auto family = [](Family wanted) {
    return [wanted](Traits other) { return other.family == wanted; };
  };
  const auto iterative = std::not_fn(family(Family::kBlocks));
  absl::Status status;
  status.Update(CheckApplies("tolerance", options.tolerance.has_value(), prior, iterative));
  status.Update(CheckApplies("separate_channels", options.separate_channels, prior, iterative));
  status.Update(CheckApplies("delta", options.delta.has_value(), prior,
                             std::mem_fn(&PriorTraits::has_delta)));
  status.Update(CheckApplies("edges", options.edges, prior, std::mem_fn(&PriorTraits::has_edges)));
  status.Update(CheckApplies("anisotropic", options.anisotropic, prior, family(Family::kGradient)));
  status.Update(CheckApplies("synthesis", options.synthesis, prior, family(Family::kFrame)));
  status.Update(CheckApplies("power", options.power.has_value(), prior, [](Traits other) {
    return other.potential == variational::Potential::Kind::kPower;
  }));
  status.Update(
      CheckApplies("reweightings", options.reweightings.has_value(), prior, [&](Traits other) {
        return iterative(other) && other.potential == variational::Potential::Kind::kAbsolute;
      }));
  return status;
}

}  // namespace

const char* NameOf(RestorationSolver solver) {
  constexpr std::array kNames = {"primal-dual", "shrinkage", "splitting", "admm",       "fista",
                                 "artur",       "legend",    "gnc",       "mean-field", "labels"};
  return kNames.at(static_cast<int>(solver) - 1);
}

absl::StatusOr<Method> ChooseMethod(const RestorationOptions& options, const DataForm& form) {
  GIBBS_RETURN_IF_ERROR(CheckRanges(options, form));
  const auto solvers = [&](Prior prior) {
    return SolversFor(TraitsOf(prior), options.synthesis, form);
  };
  const auto fits = [&](Prior prior) {
    return !options.solver || std::ranges::count(solvers(prior), *options.solver) > 0;
  };
  GIBBS_REQUIRE(options.prior != Prior::kLearnt || form.picture,
                "prior: learnt knows only flat pictures of 1 or 3 channels, and no scanner's data; "
                "use dct or tv");
  GIBBS_REQUIRE(options.prior != Prior::kLearnt || options.l_curve_points == 0,
                "l_curve: the prior learnt has none, since its two terms are always equal");
  Prior standard = options.tolerance ? Prior::kTv : form.standard;
  if (form.learnt_is_better && form.picture && options.effort != Effort::kFast && !options.solver &&
      options.l_curve_points == 0 && TraitsOf(standard).family == Family::kBlocks)
    standard = Prior::kLearnt;
  const std::array candidates = {standard,
                                 Prior::kDct,
                                 Prior::kTv,
                                 Prior::kCharbonnier,
                                 Prior::kHebertLeahy,
                                 Prior::kTruncatedQuadratic};
  const auto* fitting = std::ranges::find_if(candidates, fits);
  const Prior prior =
      options.prior.value_or(fitting != candidates.end() ? *fitting : candidates[0]);
  GIBBS_REQUIRE(
      fits(prior), "solver: the prior ", TraitsOf(prior).name, " takes ",
      absl::StrJoin(solvers(prior), ", ",
                    [](std::string* text, RestorationSolver solver) { *text += NameOf(solver); }),
      ", not ", NameOf(*options.solver));
  GIBBS_RETURN_IF_ERROR(CheckFitsPrior(options, TraitsOf(prior)));
  const RestorationSolver solver = options.solver.value_or(solvers(prior).front());
  GIBBS_REQUIRE(solver != kShrinkage || !options.max_iterations, "max_iterations: the prior ",
                TraitsOf(prior).name,
                " is solved in one exact step; it applies to other priors, such as tv");
  GIBBS_REQUIRE(solver == kLabels || !(options.levels || options.label_solver),
                options.levels ? "levels" : "label_solver",
                ": it applies to the solver labels, not ", NameOf(solver));
  GIBBS_REQUIRE(solver != kLabels || options.reweightings.value_or(0) == 0,
                "reweightings: the solver labels makes none");
  return Method{prior, solver};
}

}  // namespace gibbs::restoration

#include "engine/problems/flow.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "engine/core/arithmetic.h"
#include "engine/core/checks.h"
#include "engine/core/magnitude.h"
#include "engine/core/parallel.h"
#include "engine/motion/discrete_flow.h"
#include "engine/motion/mismatch.h"
#include "engine/motion/warping.h"

namespace gibbs {
namespace {

constexpr float kLongestMotion = 1e6;

double DefaultLambda(FlowModel model) {
  constexpr std::array kLambdas = {1.1, 90.0, 7.0, 6.0};
  return kLambdas.at(static_cast<int>(model) - 1);
}

absl::StatusOr<DiscreteFlow> Solve(const motion::PicturePair& pair, const FlowOptions& options,
                                   double lambda, RunControl& control) {
  if (options.ChooseModel() != FlowModel::kDiscrete) {
    motion::WarpingResult result =
        motion::SolveByWarping(pair,
                               {.model = options.ChooseModel(),
                                .lambda = lambda,
                                .effort = options.solver.effort,
                                .search = options.ChooseModel() == FlowModel::kRobust,
                                .initial = options.initial,
                                .seed = options.solver.seed,
                                .tile_bytes = options.tile_bytes},
                               control);
    return DiscreteFlow{std::move(result.flow), {}, result.summary};
  }
  MrfOptions solver = options.solver;
  if (!options.solver_given) {
    solver.solver = MrfSolver::kTrws;
    solver.max_iterations = solver.max_iterations.value_or(ByEffort(solver.effort, 1, 4, 32));
  }
  return motion::SolveDiscreteFlow(pair, options.Window(), lambda, solver, control);
}

}  // namespace

absl::Status FlowOptions::Validate() const {
  GIBBS_REQUIRE(!lambda || (*lambda >= 1e-3 && *lambda <= 1e6), "lambda: ", *lambda,
                " is not from 0.001 to 1e6");
  GIBBS_REQUIRE(Window().radius >= 1 && Window().radius <= 15, "radius: ", *radius,
                " is not from 1 to 15");
  GIBBS_REQUIRE(Window().step >= 0.01 && Window().step <= 100, "step: ", *step,
                " is not from 0.01 to 100");
  GIBBS_REQUIRE(ChooseModel() == FlowModel::kDiscrete ||
                    !(radius || step || solver_given || solver.max_iterations || solver.tolerance),
                "model: only discrete takes radius, step and a solver's options; the others have a "
                "fixed schedule");
  return absl::OkStatus();
}

absl::StatusOr<FlowResult> ComputeFlow(const Image& first, const Image& second,
                                       const FlowOptions& options, RunControl& control) {
  GIBBS_RETURN_IF_ERROR(options.Validate());
  GIBBS_RETURN_IF_ERROR(motion::CheckSizes(first, second, "first", "second"));
  if (options.initial != nullptr) {
    GIBBS_RETURN_IF_ERROR(CheckExtent("initial", *options.initial, first.extent()));
    GIBBS_REQUIRE(options.initial->channels() == 2, "initial: a flow has 2 channels, not ",
                  options.initial->channels());
    GIBBS_ASSIGN_OR_RETURN(const float longest, CheckIntensities("initial", *options.initial));
    GIBBS_REQUIRE(longest <= kLongestMotion, "initial: it moves a pixel by ", longest,
                  ", more than ", kLongestMotion);
    GIBBS_REQUIRE(options.ChooseModel() != FlowModel::kDiscrete,
                  "initial: the model discrete takes none");
  }
  const bool grey =
      options.ChooseModel() == FlowModel::kRobust && options.solver.effort == Effort::kFast;
  GIBBS_ASSIGN_OR_RETURN(motion::PicturePair pair,
                         grey ? motion::CommonGreyScale(first, second, "first", "second")
                              : motion::CommonScale(first, second, "first", "second"));
  FlowResult result{.lambda = options.lambda.value_or(DefaultLambda(options.ChooseModel()))};
  GIBBS_ASSIGN_OR_RETURN(static_cast<DiscreteFlow&>(result),
                         Solve(pair, options, result.lambda, control));
  if (options.occlusions) {
    std::swap(pair.first, pair.second);
    RunControl quiet = control.Quiet();
    FlowOptions reverse = options;
    Image guess;
    if (options.initial != nullptr) {
      guess = result.flow.Clone();
      Scale(guess, -1);
      reverse.initial = &guess;
    }
    GIBBS_ASSIGN_OR_RETURN(const DiscreteFlow backward, Solve(pair, reverse, result.lambda, quiet));
    const Image returns = motion::FindReturning(result.flow, backward.flow);
    result.occlusions = Labeling(first.extent(), 1);
    ForEachRow(first.extent(), 1, [&](int row) {
      std::transform(returns.Row(row), returns.Row(row) + first.width(), result.occlusions.Row(row),
                     [](float seen) { return seen > 0 ? 0 : 255; });
    });
    if (const std::optional<StopReason> reason = control.Interruption())
      result.summary.stop_reason = *reason;
  }
  return result;
}

double FlowBytes(Extent extent, int channels, const FlowOptions& options) {
  channels = std::min(channels, 3);
  return Image::Bytes(extent, 2 * channels + (options.occlusions ? 6 : 0)) +
         (options.ChooseModel() == FlowModel::kDiscrete
              ? motion::DiscreteFlowBytes(extent, channels, options.Window(), options.solver)
              : motion::WarpingBytes(extent, channels, options.tile_bytes));
}

}  // namespace gibbs

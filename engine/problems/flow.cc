#include "engine/problems/flow.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "engine/core/arithmetic.h"
#include "engine/core/parallel.h"
#include "engine/motion/discrete_flow.h"
#include "engine/motion/interpolation.h"
#include "engine/motion/warping.h"

namespace gibbs {
namespace {

double DefaultLambda(FlowModel model) {
  constexpr std::array kLambdas = {1.3, 90.0, 7.0, 6.0};
  return kLambdas.at(static_cast<int>(model) - 1);
}

absl::StatusOr<DiscreteFlow> Solve(const motion::PicturePair& pair, const FlowOptions& options,
                                   double lambda, RunControl& control) {
  if (options.ChooseModel() != FlowModel::kDiscrete) {
    motion::WarpingResult result = motion::SolveByWarping(
        pair, {options.ChooseModel(), lambda, options.solver.effort}, control);
    return DiscreteFlow{std::move(result.flow), {}, result.summary};
  }
  MrfOptions solver = options.solver;
  if (!options.solver_given) {
    solver.solver = MrfSolver::kTrws;
    solver.max_iterations = solver.max_iterations.value_or(ByEffort(solver.effort, 1, 4, 32));
  }
  return motion::SolveDiscreteFlow(pair, options.Window(), lambda, solver, control);
}

// The test of Sundaram, Brox and Keutzer (2010).
Labeling FindUnreturned(const Image& forward, const Image& backward) {
  Image inside;
  const Image back = motion::Interpolator(backward).Warp(forward, &inside);
  Labeling hidden(forward.extent(), 1);
  ForEachRow(forward.extent(), 4, [&](int row) {
    for (int x = 0; x < forward.width(); ++x) {
      float miss = 0;
      float allowed = 0.5F;
      for (const int part : {0, 1}) {
        const float out = forward.Row(row, part)[x];
        const float home = back.Row(row, part)[x];
        miss += (out + home) * (out + home);
        allowed += 0.01F * (out * out + home * home);
      }
      hidden.Row(row)[x] = inside.Row(row)[x] == 0 || miss > allowed ? 255 : 0;
    }
  });
  return hidden;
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
  GIBBS_RETURN_IF_ERROR(motion::CheckPair(first, second, "first", "second"));
  const bool grey =
      options.ChooseModel() == FlowModel::kRobust && options.solver.effort == Effort::kFast;
  GIBBS_ASSIGN_OR_RETURN(
      motion::PicturePair pair,
      grey ? motion::CommonScale(Brightness(first), Brightness(second), "first", "second")
           : motion::CommonScale(first, second, "first", "second"));
  FlowResult result{.lambda = options.lambda.value_or(DefaultLambda(options.ChooseModel()))};
  GIBBS_ASSIGN_OR_RETURN(static_cast<DiscreteFlow&>(result),
                         Solve(pair, options, result.lambda, control));
  if (options.occlusions) {
    std::swap(pair.first, pair.second);
    RunControl quiet = control.Quiet();
    GIBBS_ASSIGN_OR_RETURN(const DiscreteFlow backward, Solve(pair, options, result.lambda, quiet));
    result.occlusions = FindUnreturned(result.flow, backward.flow);
    if (const std::optional<StopReason> reason = control.Interruption())
      result.summary.stop_reason = *reason;
  }
  return result;
}

double FlowBytes(Extent extent, int channels, const FlowOptions& options) {
  channels = std::min(channels, 3);
  return Image::Bytes(extent, 2 * channels + 4) +
         (options.ChooseModel() == FlowModel::kDiscrete
              ? motion::DiscreteFlowBytes(extent, channels, options.Window(), options.solver)
              : motion::WarpingBytes(extent, channels));
}

}  // namespace gibbs

#include "engine/mrf/solve.h"

#include "engine/mrf/message_passing.h"

namespace gibbs {

absl::Status MrfOptions::Validate() const {
  GIBBS_REQUIRE(max_iterations.value_or(1) >= 1, "max_iterations: ", *max_iterations,
                " is below 1");
  GIBBS_REQUIRE(!tolerance || (*tolerance >= 0 && *tolerance <= 1), "tolerance: ", *tolerance,
                " is not from 0 to 1");
  GIBBS_REQUIRE(solver == MrfSolver::kAuto || solver == MrfSolver::kTrws,
                "solver: only trws is built");
  return absl::OkStatus();
}

absl::StatusOr<MrfResult> SolveMrf(const Model& model, const MrfOptions& options, Labeling initial,
                                   RunControl& control) {
  GIBBS_RETURN_IF_ERROR(options.Validate());
  BestLabeling best(model);
  if (!initial.empty()) best.Offer(initial);
  MessagePassing solver(model, MessageMethod::kTreeReweighted, best);
  MrfResult result{.solvers = {MrfSolver::kTrws}};
  result.summary = Drive(solver,
                         {.max_iterations = options.max_iterations.value_or(1000),
                          .gap_tolerance = options.tolerance.value_or(1e-3),
                          .measure_interval = 16,
                          .stall_tolerance = 1e-4,
                          .patience = 2},
                         "trws", control);
  result.labeling = std::move(best).Take();
  return result;
}

double SolveMrfBytes(const ModelSize& size, const MrfOptions& /*options*/) {
  return MessagePassing::Bytes(size) + Labeling::Bytes(size.extent, 1);
}

}  // namespace gibbs

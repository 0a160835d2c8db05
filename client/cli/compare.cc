#include "client/cli/compare.h"

#include <absl/strings/str_split.h>

#include "proto/fields.h"

namespace gibbs::cli {
namespace {

// The parts of an energy whose defaults depend on the solver.
void KeepEnergy(const v1::Summary& chosen, v1::Job& job) {
  if (chosen.has_restoration()) {
    SourceFiles none;
    ApplyFlag(*FindFlag(api::KindName(job), "prior"), api::ShortName(chosen.restoration().prior()),
              job, none)
        .IgnoreError();
  } else if (job.has_stereo()) {
    job.mutable_stereo()->set_lambda(chosen.stereo().lambda());
    if (job.stereo().prior() != v1::STEREO_PRIOR_POTTS)
      job.mutable_stereo()->set_truncation(chosen.stereo().truncation());
  } else if (job.has_label() && chosen.label().weight() > 0) {
    job.mutable_label()->set_weight(chosen.label().weight());
  }
}

}  // namespace

absl::StatusOr<std::vector<Attempt>> Compare(TaskRunner& runner, std::vector<std::string> solvers,
                                             const Client& client, bool show_progress,
                                             Interrupter& interrupter) {
  Task& task = runner.task();
  GIBBS_ASSIGN_OR_RETURN(const FieldFlag flag, task.SolverFlag());
  const bool all = solvers.empty();
  if (all) solvers = absl::StrSplit(flag.Placeholder(), '|');
  for (const std::string& solver : solvers) GIBBS_RETURN_IF_ERROR(task.SetSolver(solver));

  std::vector<Attempt> attempts;
  absl::Status refusal;
  for (const std::string& solver : solvers) {
    GIBBS_RETURN_IF_ERROR(task.SetSolver(solver));
    absl::StatusOr<Attempt> attempt = runner.Solve(client, show_progress, interrupter, true);
    if (all && absl::IsInvalidArgument(attempt.status())) {
      refusal.Update(attempt.status());
      continue;
    }
    GIBBS_RETURN_IF_ERROR(attempt.status());
    if (attempts.empty()) KeepEnergy(attempt->response.summary(), task.job);
    attempt->solver = solver;
    attempts.push_back(*std::move(attempt));
  }
  if (attempts.empty()) return refusal;
  return attempts;
}

}  // namespace gibbs::cli

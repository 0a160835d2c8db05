#pragma once

#include "proto/fields.h"
#include "server/jobs/job.h"

namespace gibbs {

// An error unless the request leaves the solver open, or names the one that fits.
inline absl::Status RequireSolver(v1::RestorationSolver asked, v1::RestorationSolver fitting,
                                  const std::string& subject) {
  GIBBS_REQUIRE(asked == fitting || asked == v1::RESTORATION_SOLVER_UNSPECIFIED,
                "solver: ", subject, " takes ", ShortName(fitting), ", not ", ShortName(asked));
  return absl::OkStatus();
}

// Ends the solve of a restoration job, and reports what it used.
inline void EndRestoration(const SolveSummary& solve, std::optional<double> sigma, double lambda,
                           v1::Prior prior, v1::RestorationSolver solver, JobRun& state) {
  state.EndSolve(solve);
  v1::RestorationSummary& chosen = *state.summary().mutable_restoration();
  if (sigma) chosen.set_sigma(*sigma);
  chosen.set_lambda(lambda);
  chosen.set_prior(prior);
  chosen.set_solver(solver);
}

// An image of the input's shape and type.
inline OutputForm RestoredForm(const Input& input) {
  return OutputForm::Real(v1::OUTPUT_KIND_IMAGE, input.info().shape, 2, input.info().type);
}

}  // namespace gibbs

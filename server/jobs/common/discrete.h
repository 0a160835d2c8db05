#pragma once

#include "engine/mrf/solve.h"
#include "server/jobs/common/job.h"

namespace gibbs::jobs {

// What the jobs with a discrete energy have in common.

// Errors name the field `solver_options`.
absl::StatusOr<MrfOptions> ReadSolverOptions(const v1::Job& job,
                                             const v1::DiscreteOptions& options);

// The grid of so many neighbours that fits an image or a volume; `fallback` where none is named.
absl::StatusOr<Topology> ChooseGrid(std::optional<int> neighbors, bool volume, Topology fallback);

OutputForm MarginalsForm(const io::Axes& axes, int labels);

// Opens a square matrix.
absl::StatusOr<Input> OpenLabelMatrix(Intake& intake, std::string field, const v1::Image& image);
absl::StatusOr<LabelMatrix> ReadLabelMatrix(const Input& input);

template <class Summary>
void ReportSolvers(const std::vector<MrfSolver>& solvers, Summary& summary) {
  for (const MrfSolver solver : solvers)
    summary.add_solvers(static_cast<v1::DiscreteSolver>(solver));
}

}  // namespace gibbs::jobs

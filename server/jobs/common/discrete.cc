#include "server/jobs/common/discrete.h"

namespace gibbs::jobs {

static_assert(kMaxLabels == kMostChannels);
static_assert(SameNumbers<MrfSolver>(v1::DiscreteSolver_MAX,
                                     {{MrfSolver::kAuto, v1::DISCRETE_SOLVER_AUTO},
                                      {MrfSolver::kTrws, v1::DISCRETE_SOLVER_TRWS},
                                      {MrfSolver::kMaxflow, v1::DISCRETE_SOLVER_MAXFLOW},
                                      {MrfSolver::kExpansion, v1::DISCRETE_SOLVER_EXPANSION},
                                      {MrfSolver::kSwap, v1::DISCRETE_SOLVER_SWAP},
                                      {MrfSolver::kBeliefPropagation, v1::DISCRETE_SOLVER_BP},
                                      {MrfSolver::kSumProduct, v1::DISCRETE_SOLVER_SUM_PRODUCT},
                                      {MrfSolver::kIcm, v1::DISCRETE_SOLVER_ICM},
                                      {MrfSolver::kAnnealing, v1::DISCRETE_SOLVER_ANNEALING},
                                      {MrfSolver::kLifting, v1::DISCRETE_SOLVER_LIFTING},
                                      {MrfSolver::kQpbo, v1::DISCRETE_SOLVER_QPBO}}));
static_assert(SameNumbers<Cooling>(v1::Cooling_MAX,
                                   {{Cooling::kGeometric, v1::COOLING_GEOMETRIC},
                                    {Cooling::kLinear, v1::COOLING_LINEAR},
                                    {Cooling::kLogarithmic, v1::COOLING_LOGARITHMIC}}));

absl::StatusOr<MrfOptions> ReadSolverOptions(const v1::Job& job,
                                             const v1::DiscreteOptions& options) {
  const MrfOptions result{
      .solver = static_cast<MrfSolver>(std::max(options.solver(), v1::DISCRETE_SOLVER_AUTO)),
      .effort = EffortOf(job),
      .seed = job.options().seed(),
      .max_iterations = GIBBS_OPTIONAL(options, max_iterations),
      .tolerance = GIBBS_OPTIONAL(options, tolerance),
      .change_rate = options.change_rate(),
      .temperature = options.has_temperature() ? options.temperature() : 1,
      .start_temperature = GIBBS_OPTIONAL(options, start_temperature),
      .end_temperature = GIBBS_OPTIONAL(options, end_temperature),
      .cooling = static_cast<Cooling>(std::max(options.cooling(), v1::COOLING_GEOMETRIC)),
      .truncate_moves = options.truncate_moves(),
      .isotropic = options.isotropic(),
      .confidence = WantsOutput(job, v1::OUTPUT_KIND_CONFIDENCE),
      .marginals = WantsOutput(job, v1::OUTPUT_KIND_MARGINALS)};
  GIBBS_RETURN_IF_ERROR(Prefixed("solver_options.", result.Validate()));
  return result;
}

absl::StatusOr<Topology> ChooseGrid(std::optional<int> neighbors, bool volume, Topology fallback) {
  if (volume) {
    if (neighbors == 18) return Topology::kVolume18;
    if (neighbors == 26) return Topology::kVolume26;
    GIBBS_REQUIRE(neighbors.value_or(6) == 6, "neighbors: a volume has 6, 18 or 26, not ",
                  *neighbors);
    return neighbors || !IsVolume(fallback) ? Topology::kVolume6 : fallback;
  }
  if (!neighbors) return fallback;
  GIBBS_REQUIRE(neighbors == 4 || neighbors == 8, "neighbors: an image has 4 or 8, not ",
                *neighbors);
  return neighbors == 4 ? Topology::kGrid4 : Topology::kGrid8;
}

OutputForm MarginalsForm(const io::Axes& axes, int labels) {
  OutputForm form = OutputForm::Share(v1::OUTPUT_KIND_MARGINALS, axes);
  form.shape.push_back(labels);
  return form;
}

absl::StatusOr<Input> OpenLabelMatrix(Intake& intake, std::string field, const v1::Image& image) {
  GIBBS_ASSIGN_OR_RETURN(Input input, intake.Open(std::move(field), image, Intake::Matrix()));
  const int64_t size = std::min(input.extent().width, kMaxLabels);
  if (input.info().shape != io::Shape{size, size}) {
    return input.Error("it is ", io::ShapeText(input.info().shape), ", but ", size, " labels need ",
                       size, " x ", size);
  }
  return input;
}

absl::StatusOr<LabelMatrix> ReadLabelMatrix(const Input& input) {
  GIBBS_ASSIGN_OR_RETURN(std::vector<double> values, input.ReadMatrix());
  return LabelMatrix(input.extent().width, std::move(values));
}

}  // namespace gibbs::jobs

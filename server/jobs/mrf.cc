#include <cmath>

#include "server/jobs/common/discrete.h"

namespace gibbs::jobs {
namespace {

static_assert(SameNumbers<LabelMatrix::Shape>(
    v1::MatrixShape_MAX,
    {{LabelMatrix::Shape::kPotts, v1::MATRIX_SHAPE_POTTS},
     {LabelMatrix::Shape::kTruncatedLinear, v1::MATRIX_SHAPE_TRUNCATED_LINEAR},
     {LabelMatrix::Shape::kTruncatedQuadratic, v1::MATRIX_SHAPE_TRUNCATED_QUADRATIC},
     {LabelMatrix::Shape::kGeneral, v1::MATRIX_SHAPE_GENERAL}}));

struct MrfInputs {
  Input unary;
  Input pairwise;
  std::optional<Input> weights;
  std::optional<Input> edges;
  std::optional<Input> initial;
  ModelSize size;
};

absl::Status OpenEdgeList(const v1::MrfSpec& spec, Intake& intake, MrfInputs& inputs) {
  GIBBS_REQUIRE(!spec.has_neighbors(), "neighbors: it does not apply to a list of edges");
  GIBBS_ASSIGN_OR_RETURN(
      inputs.edges, intake.Open("edges", spec.edges(), Intake::Pixels(1, io::Content::kMatrix)));
  if (inputs.edges->channels() != 2) {
    return inputs.edges->Error("it is ", io::ShapeText(inputs.edges->info().shape), ", not E x 2");
  }
  GIBBS_ASSIGN_OR_RETURN(inputs.weights, intake.OpenIfSet("weights", spec.weights(),
                                                          Intake::Pixels(1, io::Content::kMatrix)));
  inputs.size.topology = Topology::kEdgeList;
  inputs.size.edges = inputs.edges->extent().width;
  if (inputs.weights &&
      (inputs.weights->channels() != 1 || inputs.weights->extent() != inputs.edges->extent())) {
    return inputs.weights->Error("it is ", io::ShapeText(inputs.weights->info().shape),
                                 ", but there are ", inputs.size.edges,
                                 " edges; give one weight a row");
  }
  return absl::OkStatus();
}

absl::Status OpenGrid(const v1::MrfSpec& spec, Intake& intake, MrfInputs& inputs) {
  const io::Axes& axes = inputs.unary.axes();
  GIBBS_ASSIGN_OR_RETURN(
      inputs.weights, intake.OpenIfSet("weights", spec.weights(),
                                       Intake::Pixels(axes.spatial_rank, io::Content::kIndices)));
  const bool diagonals = inputs.weights && inputs.weights->axes().channels == 4;
  GIBBS_ASSIGN_OR_RETURN(inputs.size.topology,
                         ChooseGrid(GIBBS_OPTIONAL(spec, neighbors), axes.spatial_rank == 3,
                                    diagonals ? Topology::kGrid8 : Topology::kGrid4));
  io::Shape needed = axes.SpatialShape();
  needed.push_back(std::ssize(Offsets(inputs.size.topology)));
  if (inputs.weights && inputs.weights->axes().ImageShape() != needed) {
    return inputs.weights->Error("it is ", io::ShapeText(inputs.weights->info().shape),
                                 ", but this grid with ", 2 * needed.back(), " neighbours needs ",
                                 io::ShapeText(needed));
  }
  return absl::OkStatus();
}

absl::StatusOr<MrfInputs> OpenInputs(const v1::MrfSpec& spec, Intake& intake) {
  const bool graph = spec.has_edges();
  const Intake::Form costs{
      io::Content::kMatrix, graph ? "N x L" : "H x W x L or D x H x W x L (N x L needs `edges`)",
      [graph](const io::Shape& shape, int /*named*/) {
        const int rank = static_cast<int>(shape.size()) - 1;
        return (graph ? rank == 1 : rank == 2 || rank == 3) ? std::optional(rank) : std::nullopt;
      },
      Intake::Time::kChannels};
  MrfInputs inputs;
  GIBBS_ASSIGN_OR_RETURN(inputs.unary, intake.Open("unary", spec.unary(), costs));
  const io::Axes& axes = inputs.unary.axes();
  GIBBS_RETURN_IF_ERROR(intake.label_limit().Check("unary", axes.channels));
  inputs.size = {axes.extent, axes.channels};
  GIBBS_ASSIGN_OR_RETURN(inputs.pairwise,
                         OpenLabelMatrix(intake, "pairwise", spec.pairwise(), axes.channels));
  GIBBS_RETURN_IF_ERROR(graph ? OpenEdgeList(spec, intake, inputs)
                              : OpenGrid(spec, intake, inputs));
  GIBBS_ASSIGN_OR_RETURN(inputs.initial,
                         intake.OpenLabels("initial", spec.initial(), axes, io::Content::kMatrix));
  return inputs;
}

absl::StatusOr<std::vector<Edge>> ReadEdges(const Input& input) {
  GIBBS_ASSIGN_OR_RETURN(const Costs ends, input.ReadCosts());
  std::vector<Edge> edges(input.extent().width);
  for (int index = 0; index < std::ssize(edges); ++index) {
    for (const int end : {0, 1}) {
      const double node = ends.At(0, end, index);
      if (!(std::abs(node) <= std::numeric_limits<int>::max()) || node != std::floor(node)) {
        return input.Error("edge ", index, " has ", node, " for a node number");
      }
      (end == 0 ? edges[index].first : edges[index].second) = static_cast<int>(node);
    }
  }
  return edges;
}

absl::Status Run(const MrfInputs& inputs, const MrfOptions& options, JobRun& state) {
  ModelTerms terms{.topology = inputs.size.topology};
  Labeling initial;
  GIBBS_ASSIGN_OR_RETURN(terms.unary, inputs.unary.ReadCosts());
  state.outputs().Inherit({.geometry = inputs.unary.geometry()});
  GIBBS_ASSIGN_OR_RETURN(terms.pairwise, ReadLabelMatrix(inputs.pairwise));
  if (inputs.weights) {
    GIBBS_ASSIGN_OR_RETURN(terms.weights, inputs.weights->ReadCosts());
  }
  if (inputs.edges) {
    GIBBS_ASSIGN_OR_RETURN(terms.edges, ReadEdges(*inputs.edges));
  }
  if (inputs.initial) {
    GIBBS_ASSIGN_OR_RETURN(initial, inputs.initial->ReadLabels(inputs.size.labels - 1));
  }

  RunControl& control = state.StartSolve();
  GIBBS_ASSIGN_OR_RETURN(const Model model, Model::Create(std::move(terms)));
  GIBBS_ASSIGN_OR_RETURN(const MrfResult result,
                         SolveMrf(model, options, std::move(initial), control));
  state.EndSolve(result.summary);

  v1::MrfSummary& chosen = *state.summary().mutable_mrf();
  ReportSolvers(result.solvers, chosen);
  chosen.set_matrix_shape(static_cast<v1::MatrixShape>(model.pairwise().shape()));
  chosen.set_neighbors(2 * static_cast<int>(Offsets(model.topology()).size()));
  GIBBS_RETURN_IF_ERROR(state.outputs().Emit(v1::OUTPUT_KIND_LABELS, result.labeling));
  GIBBS_RETURN_IF_ERROR(state.outputs().Emit(v1::OUTPUT_KIND_CONFIDENCE, result.confidence));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<JobPlan> PlanMrf(const v1::Job& job, Intake& intake) {
  GIBBS_ASSIGN_OR_RETURN(const MrfOptions options,
                         ReadSolverOptions(job, job.mrf().solver_options()));
  GIBBS_ASSIGN_OR_RETURN(const MrfInputs inputs, OpenInputs(job.mrf(), intake));
  const io::Axes& axes = inputs.unary.axes();
  // One cut takes far less memory than auto might otherwise, and four numbers tell whether it will
  // do.
  MrfOptions expected = options;
  if (options.solver == MrfSolver::kAuto && inputs.size.labels == 2) {
    GIBBS_ASSIGN_OR_RETURN(const LabelMatrix matrix, ReadLabelMatrix(inputs.pairwise));
    if (OneCutSuffices(matrix)) expected.solver = MrfSolver::kMaxflow;
  }
  const double reading = inputs.pairwise.CostBytes() +
                         (inputs.edges ? inputs.edges->CostBytes() : 0) +
                         (inputs.initial ? inputs.initial->LabelBytes() : 0);
  return JobPlan{{OutputForm::Whole(v1::OUTPUT_KIND_LABELS, axes, inputs.size.labels - 1),
                  OutputForm::Share(v1::OUTPUT_KIND_CONFIDENCE, axes)},
                 reading + Model::Bytes(inputs.size) + SolveMrfBytes(inputs.size, expected),
                 [=](JobRun& state) { return Run(inputs, options, state); }};
}

}  // namespace gibbs::jobs

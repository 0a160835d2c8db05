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
  std::optional<Input> pairwise;
  std::optional<Input> weights;
  std::optional<Input> edges;
  std::optional<Input> initial;
  ModelSize size;
  // Without `pairwise`, the matrix is min(|a - b|^power, truncation).
  int power = 1;
  double truncation = 1;
  double weight = 1;
  std::vector<double> label_costs;
  io::Axes axes;  // Of the outputs.
  int neighbors = 0;
  std::optional<int> chain;  // The direction of a grid that is one row or one column.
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
  Topology weighted = Topology::kGrid4;
  for (const Topology wider : {Topology::kGrid8, Topology::kVolume18, Topology::kVolume26}) {
    const int64_t directions =
        inputs.weights ? inputs.weights->axes().channels : inputs.size.tables;
    if (IsVolume(wider) == (axes.spatial_rank == 3) && directions == std::ssize(Offsets(wider)))
      weighted = wider;
  }
  GIBBS_ASSIGN_OR_RETURN(inputs.size.topology, ChooseGrid(GIBBS_OPTIONAL(spec, neighbors),
                                                          axes.spatial_rank == 3, weighted));
  io::Shape needed = axes.SpatialShape();
  needed.push_back(std::ssize(Offsets(inputs.size.topology)));
  if (inputs.weights && inputs.weights->axes().ImageShape() != needed) {
    return inputs.weights->Error("it is ", io::ShapeText(inputs.weights->info().shape),
                                 ", but this grid with ", 2 * needed.back(), " neighbours needs ",
                                 io::ShapeText(needed));
  }
  return absl::OkStatus();
}

absl::Status OpenPairwise(const v1::MrfSpec& spec, Intake& intake, MrfInputs& inputs) {
  const v1::PairwiseShape shape = spec.pairwise_shape();
  const bool truncatable =
      shape == v1::PAIRWISE_SHAPE_LINEAR || shape == v1::PAIRWISE_SHAPE_QUADRATIC;
  GIBBS_REQUIRE(!spec.has_truncation() || truncatable,
                "truncation: it needs the pairwise linear or quadratic");
  inputs.weight = GIBBS_OPTIONAL(spec, weight).value_or(1);
  GIBBS_REQUIRE(std::abs(inputs.weight) <= mrf::kMaxCost, "weight: ", inputs.weight,
                " is not within +-1e100");
  if (shape != v1::PAIRWISE_SHAPE_UNSPECIFIED) {
    GIBBS_REQUIRE(!spec.has_pairwise(), "pairwise_shape: it does not go with a matrix in pairwise");
    inputs.power = shape == v1::PAIRWISE_SHAPE_QUADRATIC ? 2 : 1;
    inputs.truncation = GIBBS_OPTIONAL(spec, truncation).value_or(truncatable ? kForbidden : 1);
    GIBBS_REQUIRE(inputs.truncation > 0, "truncation: ", inputs.truncation, " is not above 0");
    return absl::OkStatus();
  }
  Intake::Form form = Intake::Pixels(2, io::Content::kMatrix);
  form.description = "L x L, or T x L x L for a matrix on each direction or edge";
  GIBBS_ASSIGN_OR_RETURN(inputs.pairwise, intake.Open("pairwise", spec.pairwise(), form));
  const io::Shape& given = inputs.pairwise->info().shape;
  const int labels = inputs.size.labels;
  if (given.back() != labels || given[given.size() - 2] != labels)
    return inputs.pairwise->Error("it is ", io::ShapeText(given), ", but ", labels, " labels need ",
                                  labels, " x ", labels);
  inputs.size.tables = given.size() == 3 ? given[0] : 0;
  return absl::OkStatus();
}

// Grids pad each row to a vector and solve many rows at once, so a chain does better as a list.
void ListIfChain(MrfInputs& inputs) {
  const Extent extent = inputs.size.extent;
  if (inputs.axes.spatial_rank != 2 || std::min(extent.width, extent.height) > 1 ||
      extent.pixels() == 1 || inputs.size.tables > 0)
    return;
  inputs.chain = extent.height == 1 ? 0 : 1;
  if (extent.height > 1) {
    inputs.unary.TurnColumnIntoRow();
    if (inputs.weights) inputs.weights->TurnColumnIntoRow();
    if (inputs.initial) inputs.initial->TurnColumnIntoRow();
  }
  inputs.size.extent = inputs.unary.extent();
  inputs.size.topology = Topology::kEdgeList;
  inputs.size.edges = extent.pixels() - 1;
}

void LinkChain(int direction, ModelTerms& terms) {
  const int count = terms.unary.extent().width - 1;
  for (int node = 0; node < count; ++node) terms.edges.push_back({node, node + 1});
  if (terms.weights.empty()) return;
  Planes<double> weights({count, 1}, 1);
  for (int node = 0; node < count; ++node)
    weights.Row(0)[node] = terms.weights.At(0, direction, node);
  terms.weights = Costs(std::move(weights));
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
  GIBBS_RETURN_IF_ERROR(OpenPairwise(spec, intake, inputs));
  inputs.label_costs = {spec.label_costs().begin(), spec.label_costs().end()};
  if (inputs.label_costs.size() == 1) inputs.label_costs.resize(axes.channels, spec.label_costs(0));
  inputs.size.general = inputs.size.tables > 0 || !inputs.label_costs.empty();
  GIBBS_RETURN_IF_ERROR(graph ? OpenEdgeList(spec, intake, inputs)
                              : OpenGrid(spec, intake, inputs));
  GIBBS_ASSIGN_OR_RETURN(inputs.initial,
                         intake.OpenLabels("initial", spec.initial(), axes, io::Content::kMatrix));
  inputs.axes = axes;
  inputs.neighbors = 2 * static_cast<int>(Offsets(inputs.size.topology).size());
  ListIfChain(inputs);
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

absl::Status ReadPairwise(const MrfInputs& inputs, ModelTerms& terms) {
  const int labels = inputs.size.labels;
  if (!inputs.pairwise) {
    terms.pairwise = LabelMatrix::Truncated(labels, inputs.weight, inputs.power, inputs.truncation);
    return absl::OkStatus();
  }
  GIBBS_ASSIGN_OR_RETURN(std::vector<double> values, inputs.pairwise->ReadMatrix());
  for (double& value : values) {
    GIBBS_REQUIRE(value != kForbidden || inputs.weight >= 0,
                  "weight: a negative one meets an infinite cost of pairwise");
    value = value == kForbidden && inputs.weight == 0 ? 0 : value * inputs.weight;
  }
  if (inputs.size.tables > 0) {
    terms.tables = std::move(values);
  } else {
    terms.pairwise = LabelMatrix(labels, std::move(values));
  }
  return absl::OkStatus();
}

// One cut takes far less memory than auto might otherwise, and so do narrow costs. So two labels
// and short samples are first taken to need no more, and the job asks again once it has read them.
double Bytes(const MrfInputs& inputs, MrfOptions options, bool general, bool narrow) {
  ModelSize size = inputs.size;
  size.general = general;
  size.narrow = narrow && size.topology != Topology::kEdgeList &&
                io::SampleBytes(inputs.unary.info().type) <= 4;
  if (options.solver == MrfSolver::kAuto && size.labels == 2 && !general)
    options.solver = MrfSolver::kMaxflow;
  return (inputs.pairwise ? inputs.pairwise->CostBytes() : 0) +
         (inputs.edges ? inputs.edges->CostBytes() : 0) +
         (inputs.chain && inputs.weights ? inputs.weights->CostBytes() : 0) +
         (inputs.initial ? inputs.initial->LabelBytes() : 0) + Model::Bytes(size) +
         SolveMrfBytes(size, options);
}

// Whether a matrix or a weight that only the costs can show makes the model general.
bool IsGeneral(const MrfInputs& inputs, const ModelTerms& terms) {
  return inputs.size.general || (inputs.size.labels == 2 && !OneCutSuffices(terms.pairwise)) ||
         mrf::SummarizeWeights(terms.weights).has_negative;
}

absl::Status Run(const MrfInputs& inputs, MrfOptions options, JobRun& state) {
  ModelTerms terms{.topology = inputs.size.topology, .label_costs = inputs.label_costs};
  Labeling initial;
  GIBBS_ASSIGN_OR_RETURN(terms.unary, inputs.unary.ReadCosts());
  state.outputs().Inherit({.geometry = inputs.unary.geometry()});
  GIBBS_RETURN_IF_ERROR(ReadPairwise(inputs, terms));
  if (inputs.weights) {
    GIBBS_ASSIGN_OR_RETURN(terms.weights, inputs.weights->ReadCosts());
  }
  if (inputs.edges) {
    GIBBS_ASSIGN_OR_RETURN(terms.edges, ReadEdges(*inputs.edges));
  }
  if (inputs.chain) LinkChain(*inputs.chain, terms);
  if (inputs.initial) {
    GIBBS_ASSIGN_OR_RETURN(initial, inputs.initial->ReadLabels(inputs.size.labels - 1));
  }
  // Moves on the usual shapes lose little by truncation, and are many times faster so.
  const bool any_shape =
      terms.tables.empty() && terms.pairwise.shape() == LabelMatrix::Shape::kGeneral;
  options.qpbo_moves = inputs.size.labels > 2 && options.solver == MrfSolver::kAuto &&
                       options.effort != Effort::kFast &&
                       (any_shape || options.effort == Effort::kBest) &&
                       !terms.pairwise.CheckExpansion().ok();
  const bool general = IsGeneral(inputs, terms);

  const RunControl clock;
  GIBBS_ASSIGN_OR_RETURN(const Model model, Model::Create(std::move(terms)));
  GIBBS_RETURN_IF_ERROR(state.Reserve(Bytes(inputs, options, general, mrf::IsNarrow(model))));
  const double model_seconds = clock.seconds();
  GIBBS_ASSIGN_OR_RETURN(const MrfResult result,
                         SolveMrf(model, options, std::move(initial), state.StartSolve()));
  state.EndSolve(result.summary);
  state.summary().set_solve_seconds(state.summary().solve_seconds() + model_seconds);

  v1::MrfSummary& chosen = *state.summary().mutable_mrf();
  ReportSolvers(result.solvers, chosen);
  chosen.set_matrix_shape(inputs.size.tables > 0
                              ? v1::MATRIX_SHAPE_GENERAL
                              : static_cast<v1::MatrixShape>(model.pairwise().shape()));
  chosen.set_neighbors(inputs.neighbors);
  GIBBS_RETURN_IF_ERROR(state.outputs().Emit(v1::OUTPUT_KIND_LABELS, result.labeling));
  GIBBS_RETURN_IF_ERROR(state.outputs().Emit(v1::OUTPUT_KIND_CONFIDENCE, result.confidence));
  return state.outputs().Emit(v1::OUTPUT_KIND_MARGINALS, result.marginals);
}

}  // namespace

absl::StatusOr<JobPlan> PlanMrf(const v1::Job& job, Intake& intake) {
  GIBBS_ASSIGN_OR_RETURN(const MrfOptions options,
                         ReadSolverOptions(job, job.mrf().solver_options()));
  GIBBS_ASSIGN_OR_RETURN(const MrfInputs inputs, OpenInputs(job.mrf(), intake));
  const io::Axes& axes = inputs.axes;
  return JobPlan{{OutputForm::Whole(v1::OUTPUT_KIND_LABELS, axes, inputs.size.labels - 1),
                  OutputForm::Share(v1::OUTPUT_KIND_CONFIDENCE, axes),
                  MarginalsForm(axes, inputs.size.labels)},
                 Bytes(inputs, options, inputs.size.general, true),
                 [=](JobRun& state) { return Run(inputs, options, state); }};
}

}  // namespace gibbs::jobs

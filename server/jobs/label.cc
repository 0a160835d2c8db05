#include "engine/problems/label.h"

#include "engine/io/colouring.h"
#include "server/jobs/common/band_stack.h"
#include "server/jobs/common/discrete.h"
#include "server/jobs/common/label_model.h"

namespace gibbs::jobs {
namespace {

static_assert(SameNumbers<Likelihood>(v1::Likelihood_MAX,
                                      {{Likelihood::kGaussian, v1::LIKELIHOOD_GAUSSIAN},
                                       {Likelihood::kSar, v1::LIKELIHOOD_SAR},
                                       {Likelihood::kFusion, v1::LIKELIHOOD_FUSION},
                                       {Likelihood::kCrf, v1::LIKELIHOOD_CRF}}));
static_assert(SameNumbers<Covariance>(v1::Covariance_MAX,
                                      {{Covariance::kAuto, v1::COVARIANCE_AUTO},
                                       {Covariance::kSeparate, v1::COVARIANCE_SEPARATE},
                                       {Covariance::kShared, v1::COVARIANCE_SHARED}}));
static_assert(SameNumbers<LabelPrior>(v1::LabelPrior_MAX,
                                      {{LabelPrior::kPotts, v1::LABEL_PRIOR_POTTS},
                                       {LabelPrior::kNone, v1::LABEL_PRIOR_NONE},
                                       {LabelPrior::kContrast, v1::LABEL_PRIOR_CONTRAST},
                                       {LabelPrior::kLearnt, v1::LABEL_PRIOR_LEARNT}}));

constexpr int kGreatestLabel = std::numeric_limits<Label>::max();
// How many classes a training mask is taken to have until it has been decoded.
constexpr int kAssumedClasses = 6;
// Leaves room for the rest of the summary in a stock client's message.
constexpr size_t kMaxModelBytes = size_t{3} << 20;

struct LabelJob {
  BandStack bands;
  std::optional<Input> train;
  std::optional<Input> mask;
  std::optional<Input> initial;
  std::optional<Input> adjacency;
  LabelOptions options;
  LabelLimit label_limit;
  bool overlay = false;

  double Bytes(int classes) const {
    const io::Axes& axes = bands.axes();
    double bytes = bands.Bytes() + (overlay ? Labeling::Bytes(axes.extent, 3) : 0) +
                   (adjacency ? 2 * adjacency->CostBytes() : 0);
    for (const std::optional<Input>& input : {train, mask, initial})
      bytes += input ? input->LabelBytes() : 0;
    return bytes +
           LabelPixelsBytes(axes.extent, axes.channels, classes, options, adjacency.has_value());
  }
};

absl::StatusOr<LabelOptions> ReadOptions(const v1::Job& job, bool volume) {
  const v1::LabelSpec& spec = job.label();
  LabelOptions options{
      .classes = GIBBS_OPTIONAL(spec, classes),
      .likelihood = static_cast<Likelihood>(std::max(spec.likelihood(), v1::LIKELIHOOD_GAUSSIAN)),
      .components = GIBBS_OPTIONAL(spec, components),
      .covariance = static_cast<Covariance>(std::max(spec.covariance(), v1::COVARIANCE_AUTO)),
      .looks = GIBBS_OPTIONAL(spec, looks),
      .proportions = {spec.proportions().begin(), spec.proportions().end()},
      .learn_proportions = spec.learn_proportions(),
      .weight = GIBBS_OPTIONAL(spec, weight),
      .l_curve_points = spec.l_curve(),
      .no_data = GIBBS_OPTIONAL(spec, no_data)};
  const v1::LabelPrior prior =
      spec.prior() != v1::LABEL_PRIOR_UNSPECIFIED ? spec.prior() : spec.model().prior();
  if (prior != v1::LABEL_PRIOR_UNSPECIFIED) options.prior = static_cast<LabelPrior>(prior);
  if (spec.has_model()) {
    options.model = FromMessage(spec.model());
    GIBBS_REQUIRE(spec.likelihood() == v1::LIKELIHOOD_UNSPECIFIED ||
                      options.likelihood == options.model->likelihood,
                  "likelihood: it differs from the model's");
    // A model without a prior has no weight to lend to one.
    if (spec.model().prior() == v1::LABEL_PRIOR_NONE) options.model->weight.reset();
    if (options.looks) options.model->looks = *options.looks;
  }
  GIBBS_ASSIGN_OR_RETURN(options.topology,
                         ChooseGrid(GIBBS_OPTIONAL(spec, neighbors), volume, Topology::kGrid4));
  GIBBS_ASSIGN_OR_RETURN(options.solver, ReadSolverOptions(job, spec.solver_options()));
  return options;
}

void Summarize(const LabelResult& result, v1::LabelSummary& chosen) {
  ReportSolvers(result.solvers, chosen);
  chosen.set_weight(result.model.weight.value_or(0));
  for (const ClassParameters& parameters : result.model.classes)
    chosen.add_class_labels(parameters.label);
  chosen.mutable_class_sizes()->Add(result.sizes.begin(), result.sizes.end());
  *chosen.mutable_model() = ToMessage(result.model);
  chosen.mutable_model()->set_prior(static_cast<v1::LabelPrior>(result.prior));
  ReportLCurve(result.l_curve, chosen);
}

// The summary carries the model, and must fit in one message.
absl::Status CheckModelSize(const LabelJob& job, int classes) {
  GIBBS_RETURN_IF_ERROR(job.label_limit.Check("classes", classes));
  const LabelOptions& options = job.options;
  const size_t bands = job.bands.axes().channels;
  const bool gaussian = !options.model && options.likelihood == Likelihood::kGaussian;
  const size_t bytes =
      gaussian ? sizeof(double) * classes * options.components.value_or(1) * bands * (bands + 1)
               : 0;
  if (bytes <= kMaxModelBytes) return absl::OkStatus();
  return Exhausted(
      "bands: the covariances of ", classes, " classes in ", bands,
      " bands pass the limit of 3 MiB on a model; use fewer bands, or the likelihood crf");
}

absl::Status Run(const LabelJob& job, JobRun& state) {
  LabelInput input;
  LabelOptions options = job.options;
  if (job.train) {
    GIBBS_ASSIGN_OR_RETURN(io::Painting painting, job.train->ReadPainting(kGreatestLabel));
    input.training = std::move(painting.labels);
    for (const uint32_t colour : painting.colours)
      state.summary().mutable_label()->add_class_colors(
          absl::StrCat("#", absl::Hex(colour, absl::kZeroPad6)));
    const int classes =
        std::min(kMaxClasses, static_cast<int>(TrainingLabels(input.training).size()));
    GIBBS_RETURN_IF_ERROR(CheckModelSize(job, classes));
    GIBBS_RETURN_IF_ERROR(state.Reserve(job.Bytes(std::max(1, classes))));
  }
  if (job.mask) {
    GIBBS_ASSIGN_OR_RETURN(input.mask, job.mask->ReadMask());
  }
  if (job.initial) {
    GIBBS_ASSIGN_OR_RETURN(input.initial, job.initial->ReadLabels(kGreatestLabel));
  }
  if (job.adjacency) {
    GIBBS_ASSIGN_OR_RETURN(options.adjacency, ReadLabelMatrix(*job.adjacency));
  }
  GIBBS_ASSIGN_OR_RETURN(input.bands, job.bands.Read(options.no_data, input.mask, state));
  GIBBS_ASSIGN_OR_RETURN(const LabelResult result,
                         LabelPixels(std::move(input), options, state.StartSolve()));
  state.EndSolve(result.summary);
  Summarize(result, *state.summary().mutable_label());
  GIBBS_RETURN_IF_ERROR(state.outputs().Emit(v1::OUTPUT_KIND_LABELS, result.labels));
  GIBBS_RETURN_IF_ERROR(state.outputs().Emit(v1::OUTPUT_KIND_CONFIDENCE, result.confidence));
  if (job.overlay)
    GIBBS_RETURN_IF_ERROR(state.outputs().Emit(v1::OUTPUT_KIND_OVERLAY,
                                               io::DrawOverlay(result.bands, result.labels)));
  return absl::OkStatus();
}

int GreatestLabel(const LabelJob& job) {
  if (job.train) return io::SampleBytes(job.train->info().type) == 1 ? kMaxClasses : kGreatestLabel;
  return job.options.model
             ? std::ranges::max(job.options.model->classes, {}, &ClassParameters::label).label
             : kMaxClasses;
}

}  // namespace

absl::StatusOr<JobPlan> PlanLabel(const v1::Job& request, Intake& intake) {
  const v1::LabelSpec& spec = request.label();
  LabelJob job{.overlay = WantsOutput(request, v1::OUTPUT_KIND_OVERLAY)};
  GIBBS_ASSIGN_OR_RETURN(job.bands, BandStack::Open("bands", spec.bands(), spec.volume(), intake));
  const io::Axes& axes = job.bands.axes();
  GIBBS_ASSIGN_OR_RETURN(job.options, ReadOptions(request, axes.spatial_rank == 3));
  job.options.spacing = job.bands.spacing();
  GIBBS_RETURN_IF_ERROR(job.options.Validate(axes.channels, spec.has_train()));
  GIBBS_ASSIGN_OR_RETURN(job.train, intake.OpenLabels("train", spec.train(), axes));
  GIBBS_ASSIGN_OR_RETURN(job.mask, intake.OpenLabels("mask", spec.mask(), axes));
  GIBBS_ASSIGN_OR_RETURN(job.initial, intake.OpenLabels("initial", spec.initial(), axes));
  if (spec.has_adjacency()) {
    GIBBS_ASSIGN_OR_RETURN(job.adjacency,
                           OpenLabelMatrix(intake, "adjacency", spec.adjacency(), std::nullopt));
  }
  job.label_limit = intake.label_limit();
  const int classes =
      job.train ? kAssumedClasses : std::max(spec.classes(), spec.model().classes_size());
  if (!job.train) GIBBS_RETURN_IF_ERROR(CheckModelSize(job, classes));

  OutputForm labels = OutputForm::Whole(v1::OUTPUT_KIND_LABELS, axes, GreatestLabel(job));
  labels.zero_is_none = true;
  OutputForm overlay = OutputForm::Whole(v1::OUTPUT_KIND_OVERLAY, axes, 255);
  overlay.shape.push_back(3);
  return JobPlan{{labels, overlay, OutputForm::Share(v1::OUTPUT_KIND_CONFIDENCE, axes)},
                 job.Bytes(classes),
                 [job](JobRun& state) { return Run(job, state); }};
}

}  // namespace gibbs::jobs

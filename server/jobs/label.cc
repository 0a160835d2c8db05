#include "engine/problems/label.h"

#include "engine/io/colouring.h"
#include "engine/restoration/noise/speckle.h"
#include "server/jobs/common/band_stack.h"
#include "server/jobs/common/class_scores.h"
#include "server/jobs/common/discrete.h"
#include "server/jobs/common/label_model.h"

namespace gibbs::jobs {
namespace {

static_assert(SameNumbers<Likelihood>(v1::Likelihood_MAX,
                                      {{Likelihood::kGaussian, v1::LIKELIHOOD_GAUSSIAN},
                                       {Likelihood::kSar, v1::LIKELIHOOD_SAR},
                                       {Likelihood::kFusion, v1::LIKELIHOOD_FUSION},
                                       {Likelihood::kCrf, v1::LIKELIHOOD_CRF},
                                       {Likelihood::kStudent, v1::LIKELIHOOD_STUDENT},
                                       {Likelihood::kEnsemble, v1::LIKELIHOOD_ENSEMBLE}}));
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
  std::optional<Input> validate;
  std::optional<ClassScores> scores;
  LabelOptions options;
  LabelLimit label_limit;
  SpeckleForm speckle_form = SpeckleForm::kAmplitude;

  int band_count() const {
    return bands.axes().channels / (speckle_form == SpeckleForm::kComplex ? 2 : 1);
  }

  // Then they need not be held in single precision.
  bool MayReadBandsInParts(int classes) const {
    return speckle_form == SpeckleForm::kAmplitude &&
           IsLabelledInTiles(bands.axes().extent, band_count(), classes, options,
                             adjacency.has_value());
  }

  double Bytes(int classes, bool in_parts) const {
    const Extent extent = bands.axes().extent;
    double kept = (adjacency ? 2 * adjacency->CostBytes() : 0) + (scores ? scores->Bytes() : 0);
    double reading = 0;  // The masks are read one at a time, before the bands.
    for (const std::optional<Input>& input : {train, mask, initial, validate}) {
      if (!input) continue;
      kept += Labeling::Bytes(extent, 1);
      reading = std::max(reading, input->LabelBytes() - bands.DecoderBytes());
    }
    double solving =
        (in_parts ? 0 : bands.Bytes()) + (options.keep_bands ? Labeling::Bytes(extent, 3) : 0) +
        LabelPixelsBytes(extent, band_count(), classes, options, adjacency.has_value());
    if (speckle_form != SpeckleForm::kAmplitude) solving += Image::Bytes(extent, band_count());
    return kept + std::max(reading, solving);
  }
  double Bytes(int classes) const { return Bytes(classes, MayReadBandsInParts(classes)); }
};

absl::StatusOr<LabelOptions> ReadOptions(const v1::Job& job, bool volume) {
  const v1::LabelSpec& spec = job.label();
  LabelOptions options{
      .classes = GIBBS_OPTIONAL(spec, classes),
      .likelihood = static_cast<Likelihood>(spec.likelihood()),
      .components = GIBBS_OPTIONAL(spec, components),
      .covariance = static_cast<Covariance>(std::max(spec.covariance(), v1::COVARIANCE_AUTO)),
      .looks = GIBBS_OPTIONAL(spec, looks),
      .proportions = {spec.proportions().begin(), spec.proportions().end()},
      .learn_proportions = spec.learn_proportions(),
      .weight = GIBBS_OPTIONAL(spec, weight),
      .l_curve_points = spec.l_curve(),
      .no_data = GIBBS_OPTIONAL(spec, no_data),
      .gain_degree = GIBBS_OPTIONAL(spec, gain_degree),
      .logits = GIBBS_OPTIONAL(spec, logits)};
  if (spec.speckle_form() != v1::SPECKLE_FORM_UNSPECIFIED &&
      options.likelihood == Likelihood::kAuto && !spec.has_probabilities())
    options.likelihood = Likelihood::kSar;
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

void SummarizeAccuracy(const Accuracy& accuracy, v1::LabelSummary& chosen) {
  chosen.set_accuracy(accuracy.overall);
  chosen.set_kappa(accuracy.kappa);
  chosen.mutable_confusion_labels()->Add(accuracy.labels.begin(), accuracy.labels.end());
  chosen.mutable_producer_accuracies()->Add(accuracy.producers.begin(), accuracy.producers.end());
  chosen.mutable_user_accuracies()->Add(accuracy.users.begin(), accuracy.users.end());
  for (const std::vector<int64_t>& row : accuracy.confusion)
    chosen.add_confusion()->mutable_counts()->Add(row.begin(), row.end());
}

void Summarize(const LabelResult& result, bool scored, v1::LabelSummary& chosen) {
  ReportSolvers(result.solvers, chosen);
  chosen.set_weight(result.model.weight.value_or(0));
  for (const ClassParameters& parameters : result.model.classes)
    chosen.add_class_labels(parameters.label);
  chosen.mutable_class_sizes()->Add(result.sizes.begin(), result.sizes.end());
  chosen.set_gain_degree(result.model.gain_degree);
  ReportLCurve(result.l_curve, chosen);
  if (result.accuracy) SummarizeAccuracy(*result.accuracy, chosen);
  if (scored) {
    chosen.set_logits(result.logits);
    return;
  }
  chosen.set_likelihood(static_cast<v1::Likelihood>(result.model.likelihood));
  *chosen.mutable_model() = ToMessage(result.model);
  chosen.mutable_model()->set_prior(static_cast<v1::LabelPrior>(result.prior));
}

// The summary carries the model, and must fit in one message.
absl::Status CheckModelSize(const LabelJob& job, int classes) {
  GIBBS_RETURN_IF_ERROR(job.label_limit.Check("classes", classes));
  const LabelOptions& options = job.options;
  const size_t bands = job.band_count();
  const Likelihood likelihood = options.model ? Likelihood::kAuto : options.ChosenLikelihood();
  if (likelihood != Likelihood::kGaussian && likelihood != Likelihood::kStudent)
    return absl::OkStatus();
  const size_t bytes_each = bands > labeling::kMostBandsInDoubles
                                ? sizeof(float) * bands * (bands + 5) / 2
                                : sizeof(double) * bands * (bands + 1);
  const size_t most = kMaxModelBytes / bytes_each;
  if (size_t{1} * classes * options.components.value_or(1) <= most) return absl::OkStatus();
  return Exhausted("bands: a model of 3 MiB holds the covariances of only ", most,
                   " classes or components in ", bands,
                   " bands; use fewer bands, or train the likelihood ensemble");
}

// A mask painted in colours takes the labels that those colours have in `train`.
absl::StatusOr<Labeling> ReadReference(const Input& input, std::vector<uint32_t> colours) {
  GIBBS_ASSIGN_OR_RETURN(io::Painting painting, input.ReadPainting(kGreatestLabel));
  if (painting.colours.empty()) return std::move(painting.labels);
  if (colours.empty())
    return input.Error("it is in colour, but the classes have none; use grey levels or a palette");
  std::vector<Label> labels = {0};
  for (const uint32_t colour : painting.colours) {
    if (std::ranges::count(colours, colour) == 0) colours.push_back(colour);
    labels.push_back(1 + std::ranges::find(colours, colour) - colours.begin());
  }
  for (int row = 0; row < painting.labels.rows(); ++row) {
    for (Label& label : std::span(painting.labels.Row(row), painting.labels.width()))
      label = labels[label];
  }
  return std::move(painting.labels);
}

absl::Status ToAmplitudes(SpeckleForm form, LabelInput& input) {
  Image& bands = input.bands;
  ForEachRow(input.mask.extent(), bands.channels(), [&](int row) {
    for (int band = 0; band < bands.channels(); ++band) {
      for (int x = 0; x < bands.width(); ++x) {
        if (input.mask.Row(row)[x] == 0) bands.Row(row, band)[x] = 0;
      }
    }
  });
  absl::StatusOr<Image> intensities = restoration::ToIntensity(bands, form);
  GIBBS_REQUIRE(intensities.ok(),
                "bands: they have negative values, but intensities cannot; give the speckle_form "
                "decibels or complex");
  bands = *std::move(intensities);
  restoration::FromIntensity(SpeckleForm::kAmplitude, bands);
  return absl::OkStatus();
}

absl::Status EmitResult(const LabelJob& job, LabelResult& result, OutputSet& outputs) {
  if (job.options.keep_gain && result.gain.empty()) {
    result.gain = Image(result.labels.extent(), 1);
    for (int row = 0; row < result.gain.rows(); ++row)
      std::fill_n(result.gain.Row(row), result.gain.width(), 1);
  }
  GIBBS_RETURN_IF_ERROR(outputs.Emit(v1::OUTPUT_KIND_LABELS, result.labels));
  GIBBS_RETURN_IF_ERROR(outputs.Emit(v1::OUTPUT_KIND_CONFIDENCE, result.confidence));
  GIBBS_RETURN_IF_ERROR(outputs.Emit(v1::OUTPUT_KIND_MARGINALS, result.marginals));
  GIBBS_RETURN_IF_ERROR(outputs.Emit(v1::OUTPUT_KIND_GAIN, result.gain));
  if (!job.options.keep_bands) return absl::OkStatus();
  return outputs.Emit(v1::OUTPUT_KIND_OVERLAY, io::DrawOverlay(result.bands, result.labels));
}

absl::Status Run(const LabelJob& job, int classes, JobRun& state) {
  LabelInput input;
  LabelOptions options = job.options;
  std::vector<uint32_t> colours;
  if (job.train) {
    GIBBS_ASSIGN_OR_RETURN(io::Painting painting, job.train->ReadPainting(kGreatestLabel));
    input.training = std::move(painting.labels);
    colours = painting.colours;
    for (const uint32_t colour : painting.colours)
      state.summary().mutable_label()->add_class_colors(
          absl::StrCat("#", absl::Hex(colour, absl::kZeroPad6)));
    classes = std::clamp(static_cast<int>(TrainingLabels(input.training).size()), 1, kMaxClasses);
    GIBBS_RETURN_IF_ERROR(CheckModelSize(job, classes));
    GIBBS_RETURN_IF_ERROR(state.Reserve(job.Bytes(classes)));
  }
  if (job.validate) {
    GIBBS_ASSIGN_OR_RETURN(input.reference, ReadReference(*job.validate, std::move(colours)));
  }
  if (job.scores) {
    GIBBS_ASSIGN_OR_RETURN(input.scores, job.scores->Read());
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
  if (job.MayReadBandsInParts(classes)) {
    GIBBS_ASSIGN_OR_RETURN(input.source, job.bands.ReadInParts(options.no_data, state));
  }
  const bool in_parts = input.source.read != nullptr;
  if (!in_parts) {
    GIBBS_RETURN_IF_ERROR(state.Reserve(job.Bytes(classes, false)));
    GIBBS_ASSIGN_OR_RETURN(input.bands, job.bands.Read(options.no_data, input.mask, state));
  }
  if (job.speckle_form != SpeckleForm::kAmplitude) {
    GIBBS_RETURN_IF_ERROR(ToAmplitudes(job.speckle_form, input));
    options.no_data.reset();  // The mask has those pixels already.
  }
  GIBBS_ASSIGN_OR_RETURN(LabelResult result,
                         LabelPixels(std::move(input), options, state.StartSolve(in_parts)));
  state.EndSolve(result.summary);
  if (in_parts) state.outputs().MaskUnlabelled(result.labels);
  Summarize(result, job.scores.has_value(), *state.summary().mutable_label());
  return EmitResult(job, result, state.outputs());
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
  LabelJob job;
  job.speckle_form =
      OptionalEnum<SpeckleForm>(spec.speckle_form()).value_or(SpeckleForm::kAmplitude);
  const bool complex = job.speckle_form == SpeckleForm::kComplex;
  GIBBS_ASSIGN_OR_RETURN(job.bands,
                         BandStack::Open("bands", spec.bands(), spec.volume(), intake,
                                         complex ? io::Content::kComplex : io::Content::kPicture));
  GIBBS_REQUIRE(!complex || job.bands.axes().channels % 2 == 0,
                "speckle_form: complex values need a last axis of 2 or a complex type");
  const io::Axes& axes = job.bands.axes();
  GIBBS_ASSIGN_OR_RETURN(job.options, ReadOptions(request, axes.spatial_rank == 3));
  job.options.spacing = job.bands.spacing();
  job.options.keep_bands = WantsOutput(request, v1::OUTPUT_KIND_OVERLAY);
  job.options.keep_gain = WantsOutput(request, v1::OUTPUT_KIND_GAIN);
  GIBBS_RETURN_IF_ERROR(
      job.options.Validate(job.band_count(), spec.has_train(), spec.has_probabilities()));
  GIBBS_ASSIGN_OR_RETURN(job.train, intake.OpenLabels("train", spec.train(), axes));
  GIBBS_ASSIGN_OR_RETURN(job.mask, intake.OpenLabels("mask", spec.mask(), axes));
  GIBBS_ASSIGN_OR_RETURN(job.initial, intake.OpenLabels("initial", spec.initial(), axes));
  GIBBS_ASSIGN_OR_RETURN(job.validate, intake.OpenLabels("validate", spec.validate(), axes));
  if (spec.has_probabilities()) {
    GIBBS_ASSIGN_OR_RETURN(job.scores,
                           ClassScores::Open("probabilities", spec.probabilities(), axes, intake));
  }
  if (spec.has_adjacency()) {
    GIBBS_ASSIGN_OR_RETURN(job.adjacency, OpenLabelMatrix(intake, "adjacency", spec.adjacency()));
  }
  job.label_limit = intake.label_limit();
  const int classes = job.train ? kAssumedClasses
                                : std::max({1, spec.classes(), spec.model().classes_size(),
                                            job.scores ? job.scores->classes() : 0});
  // An output's shape is settled before the training mask is decoded.
  GIBBS_REQUIRE(!job.train || !job.options.solver.marginals,
                "outputs: marginals need the number of classes beforehand; save the trained model, "
                "and apply that");
  if (!job.train) GIBBS_RETURN_IF_ERROR(CheckModelSize(job, classes));

  OutputForm labels = OutputForm::Whole(v1::OUTPUT_KIND_LABELS, axes, GreatestLabel(job));
  labels.zero_is_none = true;
  OutputForm overlay = OutputForm::Whole(v1::OUTPUT_KIND_OVERLAY, axes, 255);
  overlay.shape.push_back(3);
  const OutputForm gain = OutputForm::Real(v1::OUTPUT_KIND_GAIN, axes.SpatialShape(),
                                           axes.spatial_rank, io::SampleType::kFloat32);
  return JobPlan{{labels, overlay, OutputForm::Share(v1::OUTPUT_KIND_CONFIDENCE, axes),
                  MarginalsForm(axes, classes), gain},
                 job.Bytes(classes),
                 [job, classes](JobRun& state) { return Run(job, classes, state); }};
}

}  // namespace gibbs::jobs

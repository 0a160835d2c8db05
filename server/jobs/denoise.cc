
#include <optional>

#include "engine/problems/denoise.h"
#include "server/jobs/common/job.h"
#include "server/jobs/common/restoration.h"

namespace gibbs::jobs {
namespace {

static_assert(SameNumbers<Noise>(v1::Noise_MAX, {{Noise::kGaussian, v1::NOISE_GAUSSIAN},
                                                 {Noise::kImpulse, v1::NOISE_IMPULSE},
                                                 {Noise::kPoisson, v1::NOISE_POISSON},
                                                 {Noise::kSpeckle, v1::NOISE_SPECKLE},
                                                 {Noise::kRician, v1::NOISE_RICIAN}}));
static_assert(SameNumbers<SpeckleForm>(v1::SpeckleForm_MAX,
                                       {{SpeckleForm::kIntensity, v1::SPECKLE_FORM_INTENSITY},
                                        {SpeckleForm::kAmplitude, v1::SPECKLE_FORM_AMPLITUDE},
                                        {SpeckleForm::kDecibels, v1::SPECKLE_FORM_DECIBELS},
                                        {SpeckleForm::kComplex, v1::SPECKLE_FORM_COMPLEX}}));

// Adds the invalid samples to those that the user wants filled in, band by band if they differ.
Labeling WithInvalid(Labeling wanted, const io::Validity& validity) {
  const Image known = validity.Known();
  if (known.empty()) return wanted;
  Labeling missing(known.extent(), known.channels());
  ForEachRow(known.extent(), known.channels(), [&](int row) {
    for (int channel = 0; channel < known.channels(); ++channel) {
      for (int x = 0; x < known.width(); ++x)
        missing.Row(row, channel)[x] =
            known.Row(row, channel)[x] == 0 || (!wanted.empty() && wanted.Row(row)[x] != 0);
    }
  });
  return missing;
}

absl::StatusOr<Labeling> ReadInpaintingMask(const Input& input) {
  GIBBS_ASSIGN_OR_RETURN(Labeling mask, input.ReadMask());
  if (!io::HasOnlyStrokesOfZeros(mask)) return mask;
  return input.Error(
      "it marks nearly everything but a few strokes, so it is probably inverted; "
      "paint what is to be filled in white on black");
}

}  // namespace

absl::StatusOr<JobPlan> PlanDenoise(const v1::Job& job, Intake& intake) {
  const v1::DenoiseSpec& spec = job.denoise();
  DenoiseOptions options{
      .restoration = ReadRestorationOptions(job, spec),
      .noise = {.kind = OptionalEnum<Noise>(spec.noise()).value_or(Noise::kGaussian),
                .gain = GIBBS_OPTIONAL(spec, gain),
                .looks = GIBBS_OPTIONAL(spec, looks),
                .baseline = GIBBS_OPTIONAL(spec, baseline),
                .speckle_form = OptionalEnum<SpeckleForm>(spec.speckle_form())},
      .strength = GIBBS_OPTIONAL(spec, strength).value_or(1),
      .keep_known = spec.keep_known()};
  options.restoration.levels = GIBBS_OPTIONAL(spec, levels);
  options.restoration.label_solver = OptionalEnum<MrfSolver>(spec.label_solver());
  GIBBS_ASSIGN_OR_RETURN(Method method, DenoiseMethod(options, spec.has_mask()));
  if (method.solver == RestorationSolver::kLabels)
    GIBBS_RETURN_IF_ERROR(
        intake.label_limit().Check("levels", options.restoration.levels.value_or(kDefaultLevels)));
  const bool complex = options.noise.speckle_form == SpeckleForm::kComplex;
  Intake::Form form = Intake::ImageOrVolume(spec.volume());
  if (complex) form.content = io::Content::kComplex;
  GIBBS_ASSIGN_OR_RETURN(const Input input, intake.Open("image", spec.image(), form));
  GIBBS_REQUIRE(
      !complex || input.channels() == 2,
      "speckle_form: complex values need a last axis of 2 or a complex type, but there are ",
      input.channels(), " channels");
  GIBBS_ASSIGN_OR_RETURN(const std::optional<Input> mask,
                         intake.OpenLabels("mask", spec.mask(), input.axes()));

  options.restoration.spacing = input.spacing();
  const Space space = complex ? Space{input.extent(), 2} : SolvedSpace(input);
  GIBBS_ASSIGN_OR_RETURN(method, DenoiseMethod(options, spec.has_mask(), space));
  const auto bytes = [=](bool masked, Method used) {
    return (input.has_separate_channels() ? 2 : 1) * input.PictureBytes() +
           (mask ? mask->LabelBytes() : 0) +
           (masked ? Labeling::Bytes(input.extent(), input.channels()) : 0) +
           DenoiseBytes(input.extent(), input.channels(), masked, options, used);
  };
  const auto run = [=](JobRun& state) -> absl::Status {
    GIBBS_ASSIGN_OR_RETURN(io::Picture noisy, state.Read(input));
    GIBBS_ASSIGN_OR_RETURN(Labeling missing, mask ? ReadInpaintingMask(*mask) : Labeling());
    noisy.validity.Forget(missing);
    if (options.noise.kind == Noise::kImpulse) noisy.validity.ForgetOutliers();
    missing = WithInvalid(std::move(missing), noisy.validity);
    GIBBS_ASSIGN_OR_RETURN(const Method used, DenoiseMethod(options, !missing.empty(), space));
    GIBBS_RETURN_IF_ERROR(state.Reserve(bytes(!missing.empty(), used)));
    RunControl& control = state.StartSolve();
    const auto solve = [&](const Image& pixels, const Labeling& own) {
      return Denoise(pixels, own, options, control);
    };
    GIBBS_ASSIGN_OR_RETURN(DenoiseResult result,
                           complex ? solve(noisy.pixels, missing)
                                   : SolveChannels(input, noisy.pixels, missing, control, solve));
    if (complex) noisy.validity = {};
    v1::RestorationSummary& chosen = *state.summary().mutable_restoration();
    if (result.noise.gain) chosen.set_gain(*result.noise.gain);
    if (result.noise.looks) chosen.set_looks(*result.noise.looks);
    if (result.noise.baseline) chosen.set_baseline(*result.noise.baseline);
    if (result.noise.speckle_form)
      chosen.set_speckle_form(static_cast<v1::SpeckleForm>(*result.noise.speckle_form));
    chosen.set_strength(options.strength);
    state.outputs().Inherit(noisy);
    return EndRestoration(result, {result.prior, used.solver}, state, noisy.alpha, noisy.validity);
  };
  io::Shape shape = input.axes().ImageShape();
  if (complex) shape.pop_back();
  return JobPlan{RestoredForms(shape, input.axes().spatial_rank, input.info().type),
                 bytes(mask.has_value(), method), run};
}

}  // namespace gibbs::jobs

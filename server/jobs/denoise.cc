
#include <optional>

#include "engine/problems/denoise.h"
#include "server/jobs/common/job.h"
#include "server/jobs/common/restoration.h"

namespace gibbs::jobs {
namespace {

static_assert(SameNumbers<Noise>(v1::Noise_MAX, {{Noise::kGaussian, v1::NOISE_GAUSSIAN},
                                                 {Noise::kImpulse, v1::NOISE_IMPULSE},
                                                 {Noise::kPoisson, v1::NOISE_POISSON},
                                                 {Noise::kSpeckle, v1::NOISE_SPECKLE}}));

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
  DenoiseOptions options{ReadRestorationOptions(job, spec),
                         {OptionalEnum<Noise>(spec.noise()).value_or(Noise::kGaussian),
                          GIBBS_OPTIONAL(spec, gain), GIBBS_OPTIONAL(spec, looks)}};
  options.restoration.levels = GIBBS_OPTIONAL(spec, levels);
  options.restoration.label_solver = OptionalEnum<MrfSolver>(spec.label_solver());
  GIBBS_ASSIGN_OR_RETURN(const Method method, DenoiseMethod(options, spec.has_mask()));
  if (method.solver == RestorationSolver::kLabels)
    GIBBS_RETURN_IF_ERROR(
        intake.label_limit().Check("levels", options.restoration.levels.value_or(kDefaultLevels)));
  GIBBS_ASSIGN_OR_RETURN(const Input input,
                         intake.Open("image", spec.image(), Intake::ImageOrVolume(spec.volume())));
  GIBBS_ASSIGN_OR_RETURN(const std::optional<Input> mask,
                         intake.OpenLabels("mask", spec.mask(), input.axes()));

  options.restoration.spacing = input.spacing();
  const auto bytes = [=](bool masked, Method used) {
    return input.PictureBytes() + (mask ? mask->LabelBytes() : 0) +
           (masked ? Labeling::Bytes(input.extent(), input.channels()) : 0) +
           DenoiseBytes(input.extent(), input.channels(), masked, options, used);
  };
  const auto run = [=](JobRun& state) -> absl::Status {
    GIBBS_ASSIGN_OR_RETURN(io::Picture noisy, state.Read(input));
    GIBBS_ASSIGN_OR_RETURN(Labeling missing, mask ? ReadInpaintingMask(*mask) : Labeling());
    noisy.validity.Forget(missing);
    if (options.noise.kind == Noise::kImpulse) noisy.validity.ForgetOutliers();
    missing = WithInvalid(std::move(missing), noisy.validity);
    GIBBS_ASSIGN_OR_RETURN(const Method used, DenoiseMethod(options, !missing.empty()));
    GIBBS_RETURN_IF_ERROR(state.Reserve(bytes(!missing.empty(), used)));
    GIBBS_ASSIGN_OR_RETURN(DenoiseResult result,
                           Denoise(noisy.pixels, missing, options, state.StartSolve()));
    v1::RestorationSummary& chosen = *state.summary().mutable_restoration();
    if (result.noise.gain) chosen.set_gain(*result.noise.gain);
    if (result.noise.looks) chosen.set_looks(*result.noise.looks);
    state.outputs().Inherit(noisy);
    return EndRestoration(result, used, state, noisy.alpha, noisy.validity);
  };
  return JobPlan{RestoredForms(input), bytes(mask.has_value(), method), run};
}

}  // namespace gibbs::jobs

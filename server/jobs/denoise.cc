
#include <optional>

#include "engine/problems/denoise.h"
#include "server/jobs/job.h"
#include "server/jobs/restoration.h"

namespace gibbs {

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
                         intake.OpenImageOrVolume("image", spec.image(), spec.volume()));
  GIBBS_ASSIGN_OR_RETURN(const std::optional<Input> mask,
                         intake.OpenLabels("mask", spec.mask(), input.axes()));

  const auto run = [=](JobRun& state) -> absl::Status {
    GIBBS_ASSIGN_OR_RETURN(const Input::Picture noisy, input.ReadPicture());
    GIBBS_ASSIGN_OR_RETURN(const Labeling missing, mask ? mask->ReadMask() : Labeling());
    GIBBS_ASSIGN_OR_RETURN(const DenoiseResult result,
                           Denoise(noisy.pixels, missing, options, state.StartSolve()));
    v1::RestorationSummary& chosen = *state.summary().mutable_restoration();
    if (result.noise.gain) chosen.set_gain(*result.noise.gain);
    if (result.noise.looks) chosen.set_looks(*result.noise.looks);
    return EndRestoration(result, method, noisy.alpha, state);
  };
  return JobPlan{
      RestoredForms(input),
      input.PictureBytes() + (mask ? mask->LabelBytes() : 0) +
          DenoiseBytes(input.extent(), input.channels(), mask.has_value(), options, method),
      run};
}

}  // namespace gibbs


#include <optional>

#include "engine/problems/denoise.h"
#include "server/jobs/common/job.h"
#include "server/jobs/common/no_data.h"
#include "server/jobs/common/restoration.h"

namespace gibbs::jobs {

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

  const auto bytes = [=](bool masked, Method used) {
    return input.PictureBytes() + (mask ? mask->LabelBytes() : 0) +
           (masked ? NoData::Bytes(input) : 0) +
           DenoiseBytes(input.extent(), input.channels(), masked, options, used);
  };
  const auto run = [=](JobRun& state) -> absl::Status {
    GIBBS_ASSIGN_OR_RETURN(const Input::Picture noisy, input.ReadPicture());
    GIBBS_ASSIGN_OR_RETURN(Labeling missing, mask ? mask->ReadMask() : Labeling());
    NoData no_data(noisy);
    no_data.Forget(missing);
    no_data.Mark(missing);
    GIBBS_ASSIGN_OR_RETURN(const Method used, DenoiseMethod(options, !missing.empty()));
    GIBBS_RETURN_IF_ERROR(state.Reserve(bytes(!missing.empty(), used)));
    GIBBS_ASSIGN_OR_RETURN(DenoiseResult result,
                           Denoise(noisy.pixels, missing, options, state.StartSolve()));
    no_data.PutBack(result.image);
    v1::RestorationSummary& chosen = *state.summary().mutable_restoration();
    if (result.noise.gain) chosen.set_gain(*result.noise.gain);
    if (result.noise.looks) chosen.set_looks(*result.noise.looks);
    state.outputs().Inherit(noisy.metadata);
    return EndRestoration(result, used, noisy.alpha, state);
  };
  return JobPlan{RestoredForms(input), bytes(mask.has_value(), method), run};
}

}  // namespace gibbs::jobs

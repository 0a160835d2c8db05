#include "engine/problems/denoise.h"

#include "server/jobs/job.h"

namespace gibbs {

absl::StatusOr<JobPlan> PlanDenoise(const v1::Job& job, Intake& intake) {
  const v1::DenoiseSpec& spec = job.denoise();
  const bool anisotropic = spec.prior() == v1::PRIOR_TV_ANISOTROPIC;
  const DenoiseOptions options{.norm = anisotropic ? TvNorm::kAnisotropic : TvNorm::kIsotropic,
                               .sigma = GIBBS_OPTIONAL(spec, sigma),
                               .lambda = GIBBS_OPTIONAL(spec, lambda),
                               .tolerance = GIBBS_OPTIONAL(spec, tolerance),
                               .max_iterations = GIBBS_OPTIONAL(spec, max_iterations),
                               .effort = EffortOf(job)};
  GIBBS_RETURN_IF_ERROR(options.Validate());
  GIBBS_ASSIGN_OR_RETURN(const Input input, intake.Open("image", spec.image(), Intake::Pixels(2)));

  const auto run = [=](JobRun& state) -> absl::Status {
    GIBBS_ASSIGN_OR_RETURN(const Input::Picture noisy, input.ReadPicture());
    GIBBS_ASSIGN_OR_RETURN(const DenoiseResult result,
                           Denoise(noisy.pixels, options, state.StartSolve()));
    state.EndSolve(result.summary);
    v1::RestorationSummary& chosen = *state.summary().mutable_restoration();
    if (result.sigma) chosen.set_sigma(*result.sigma);
    chosen.set_lambda(result.lambda);
    chosen.set_prior(anisotropic ? v1::PRIOR_TV_ANISOTROPIC : v1::PRIOR_TV);
    chosen.set_solver(v1::RESTORATION_SOLVER_PRIMAL_DUAL);
    state.outputs().Emit(v1::OUTPUT_KIND_IMAGE, result.image, noisy.alpha);
    return absl::OkStatus();
  };
  return JobPlan{
      {OutputForm::Real(v1::OUTPUT_KIND_IMAGE, input.info().shape, 2, input.info().type)},
      input.PictureBytes() + DenoiseBytes(input.extent(), input.channels()),
      run};
}

}  // namespace gibbs

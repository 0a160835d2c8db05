#include "engine/problems/denoise.h"

#include "proto/fields.h"
#include "server/jobs/restoration.h"

namespace gibbs {

absl::StatusOr<JobPlan> PlanDenoise(const v1::Job& job, Intake& intake) {
  const v1::DenoiseSpec& spec = job.denoise();
  DenoiseOptions options{.sigma = GIBBS_OPTIONAL(spec, sigma),
                         .lambda = GIBBS_OPTIONAL(spec, lambda),
                         .tolerance = GIBBS_OPTIONAL(spec, tolerance),
                         .max_iterations = GIBBS_OPTIONAL(spec, max_iterations),
                         .effort = EffortOf(job)};
  if (spec.prior() != v1::PRIOR_UNSPECIFIED) {
    options.prior = static_cast<DenoisePrior>(spec.prior());
  } else if (spec.solver() != v1::RESTORATION_SOLVER_UNSPECIFIED) {
    options.prior = spec.solver() == v1::RESTORATION_SOLVER_PRIMAL_DUAL ? DenoisePrior::kTv
                                                                        : DenoisePrior::kDct;
  }
  const DenoisePrior prior = options.ChoosePrior();
  const auto solver = prior == DenoisePrior::kDct ? v1::RESTORATION_SOLVER_SHRINKAGE
                                                  : v1::RESTORATION_SOLVER_PRIMAL_DUAL;
  GIBBS_RETURN_IF_ERROR(RequireSolver(spec.solver(), solver,
                                      "the prior " + ShortName(static_cast<v1::Prior>(prior))));
  GIBBS_RETURN_IF_ERROR(options.Validate());
  GIBBS_ASSIGN_OR_RETURN(const Input input, intake.Open("image", spec.image(), Intake::Pixels(2)));

  const auto run = [=](JobRun& state) -> absl::Status {
    GIBBS_ASSIGN_OR_RETURN(const Input::Picture noisy, input.ReadPicture());
    GIBBS_ASSIGN_OR_RETURN(const RestorationResult result,
                           Denoise(noisy.pixels, options, state.StartSolve()));
    EndRestoration(result.summary, result.sigma, result.lambda, static_cast<v1::Prior>(prior),
                   solver, state);
    state.outputs().Emit(v1::OUTPUT_KIND_IMAGE, result.image, noisy.alpha);
    return absl::OkStatus();
  };
  return JobPlan{{RestoredForm(input)},
                 input.PictureBytes() + DenoiseBytes(input.extent(), input.channels(), prior),
                 run};
}

}  // namespace gibbs

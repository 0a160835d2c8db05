

#include "engine/problems/registration.h"
#include "server/jobs/common/correspondence.h"

namespace gibbs::jobs {

static_assert(SameNumbers<MotionModel>(v1::MotionModel_MAX,
                                       {{MotionModel::kTranslation, v1::MOTION_MODEL_TRANSLATION},
                                        {MotionModel::kRigid, v1::MOTION_MODEL_RIGID},
                                        {MotionModel::kAffine, v1::MOTION_MODEL_AFFINE},
                                        {MotionModel::kProjective, v1::MOTION_MODEL_PROJECTIVE},
                                        {MotionModel::kSpline, v1::MOTION_MODEL_SPLINE}}));

absl::StatusOr<JobPlan> PlanRegistration(const v1::Job& job, Intake& intake) {
  const v1::RegisterSpec& spec = job.register_();
  const RegistrationOptions options{
      OptionalEnum<MotionModel>(spec.model())
          .value_or(spec.has_cells() ? MotionModel::kSpline : MotionModel::kAffine),
      GIBBS_OPTIONAL(spec, cells)};
  GIBBS_RETURN_IF_ERROR(options.Validate());
  GIBBS_ASSIGN_OR_RETURN(const Input fixed,
                         intake.Open("fixed", spec.fixed(), Intake::FlatImage()));
  GIBBS_ASSIGN_OR_RETURN(const Input moving,
                         intake.Open("moving", spec.moving(), Intake::FlatImage()));

  const std::optional<double> fill = GIBBS_OPTIONAL(spec, fill);
  const auto run = [=](JobRun& state) -> absl::Status {
    GIBBS_ASSIGN_OR_RETURN(const io::Picture target, state.Read(fixed));
    GIBBS_ASSIGN_OR_RETURN(const io::Picture source, state.Read(moving));
    GIBBS_ASSIGN_OR_RETURN(const Registration result,
                           Register(target.pixels, source.pixels, options, state.StartSolve()));
    state.EndSolve(result.summary);
    v1::RegisterSummary& chosen = *state.summary().mutable_registration();
    chosen.set_model(static_cast<v1::MotionModel>(options.model));
    for (const double entry : result.alignment.map.reshaped<Eigen::RowMajor>())
      chosen.add_matrix(entry);
    chosen.set_correlation(result.alignment.agreement.correlation);
    chosen.set_overlap(result.alignment.agreement.overlap);
    InheritWarped(target, source, state.outputs());
    GIBBS_RETURN_IF_ERROR(state.outputs().Emit(v1::OUTPUT_KIND_FLOW, result.flow));
    EmitWarped(source, result.flow, fill, state.outputs());
    return absl::OkStatus();
  };
  return JobPlan{
      {WarpedForm(fixed, moving), FlowForm(fixed.axes())},
      FlowOutputBytes(fixed, moving) + RegisterBytes(fixed.extent(), moving.extent(), options),
      run};
}

}  // namespace gibbs::jobs

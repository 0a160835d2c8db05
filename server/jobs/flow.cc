#include "engine/problems/flow.h"

#include "engine/io/colouring.h"
#include "server/jobs/common/correspondence.h"
#include "server/jobs/common/discrete.h"

namespace gibbs::jobs {

static_assert(SameNumbers<FlowModel>(v1::FlowModel_MAX,
                                     {{FlowModel::kRobust, v1::FLOW_MODEL_ROBUST},
                                      {FlowModel::kHornSchunck, v1::FLOW_MODEL_HORN_SCHUNCK},
                                      {FlowModel::kTvL1, v1::FLOW_MODEL_TV_L1},
                                      {FlowModel::kDiscrete, v1::FLOW_MODEL_DISCRETE}}));

absl::StatusOr<JobPlan> PlanFlow(const v1::Job& job, Intake& intake) {
  const v1::FlowSpec& spec = job.flow();
  FlowOptions options{
      .model = OptionalEnum<FlowModel>(spec.model()),
      .lambda = GIBBS_OPTIONAL(spec, lambda),
      .radius = GIBBS_OPTIONAL(spec, radius),
      .step = GIBBS_OPTIONAL(spec, step),
      .solver_given = spec.solver_options().solver() != v1::DISCRETE_SOLVER_UNSPECIFIED,
      .occlusions = WantsOutput(job, v1::OUTPUT_KIND_OCCLUSION)};
  GIBBS_ASSIGN_OR_RETURN(options.solver, ReadSolverOptions(job, spec.solver_options()));
  GIBBS_RETURN_IF_ERROR(options.Validate());
  if (options.ChooseModel() == FlowModel::kDiscrete)
    GIBBS_RETURN_IF_ERROR(intake.label_limit().Check("radius", options.Window().labels()));
  GIBBS_ASSIGN_OR_RETURN(const Input first,
                         intake.Open("first", spec.first(), Intake::FlatImage()));
  GIBBS_ASSIGN_OR_RETURN(const Input second,
                         intake.Open("second", spec.second(), Intake::FlatImage()));
  GIBBS_RETURN_IF_ERROR(second.RequireExtent(first.axes(), "first"));
  GIBBS_RETURN_IF_ERROR(intake.CheckPlace(second));
  GIBBS_ASSIGN_OR_RETURN(const std::optional<Input> initial,
                         OpenFlow(intake, "initial", spec.initial(), first));

  const auto run = [=](JobRun& state) -> absl::Status {
    GIBBS_ASSIGN_OR_RETURN(const io::Picture before, state.Read(first));
    GIBBS_ASSIGN_OR_RETURN(const io::Picture after, state.Read(second));
    GIBBS_ASSIGN_OR_RETURN(const Image start, initial ? ReadFlow(*initial) : Image());
    FlowOptions own = options;
    own.initial = initial ? &start : nullptr;
    GIBBS_ASSIGN_OR_RETURN(const FlowResult result,
                           ComputeFlow(before.pixels, after.pixels, own, state.StartSolve()));
    state.EndSolve(result.summary);
    v1::FlowSummary& chosen = *state.summary().mutable_flow();
    chosen.set_model(static_cast<v1::FlowModel>(options.ChooseModel()));
    chosen.set_lambda(result.lambda);
    ReportSolvers(result.solvers, chosen);
    OutputSet& outputs = state.outputs();
    InheritWarped(before, after, outputs);
    GIBBS_RETURN_IF_ERROR(outputs.Emit(v1::OUTPUT_KIND_FLOW, result.flow));
    GIBBS_RETURN_IF_ERROR(outputs.Emit(v1::OUTPUT_KIND_OCCLUSION, result.occlusions));
    if (outputs.Wants(v1::OUTPUT_KIND_PICTURE))
      GIBBS_RETURN_IF_ERROR(outputs.Emit(v1::OUTPUT_KIND_PICTURE, io::ColourFlow(result.flow)));
    return EmitWarped(after, result.flow, {}, outputs);
  };
  const io::Axes& axes = first.axes();
  return JobPlan{{FlowForm(axes), PictureForm(axes), WarpedForm(first, second),
                  OutputForm::Whole(v1::OUTPUT_KIND_OCCLUSION, axes, 255)},
                 MotionJobBytes(first, second, FlowBytes(axes.extent, first.channels(), options)) +
                     (initial ? initial->PictureBytes() : 0),
                 run};
}

}  // namespace gibbs::jobs

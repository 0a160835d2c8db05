#include "server/jobs/common/restoration.h"

#include <vector>

namespace gibbs::jobs {

RestorationOptions ReadPriorOptions(const v1::Job& job, const v1::PriorOptions& options) {
  return {.delta = GIBBS_OPTIONAL(options, delta),
          .power = GIBBS_OPTIONAL(options, power),
          .anisotropic = options.anisotropic(),
          .separate_channels = options.separate_channels(),
          .synthesis = options.synthesis(),
          .reweightings = GIBBS_OPTIONAL(options, reweightings),
          .l_curve_points = options.l_curve(),
          .edges = WantsOutput(job, v1::OUTPUT_KIND_EDGES),
          .effort = EffortOf(job),
          .seed = job.options().seed()};
}

std::vector<OutputForm> RestoredForms(const io::Shape& shape, int spatial_rank,
                                      io::SampleType stored) {
  return {OutputForm::Real(v1::OUTPUT_KIND_IMAGE, shape, spatial_rank, stored),
          OutputForm::Share(v1::OUTPUT_KIND_EDGES, io::Axes(shape, spatial_rank))};
}

absl::Status EndRestoration(const RestorationResult& result, Method method, const Image& alpha,
                            JobRun& state) {
  state.EndSolve(result.summary);
  GIBBS_RETURN_IF_ERROR(state.outputs().Emit(v1::OUTPUT_KIND_IMAGE, result.image, alpha));
  GIBBS_RETURN_IF_ERROR(state.outputs().Emit(v1::OUTPUT_KIND_EDGES, result.edges));
  v1::RestorationSummary& chosen = *state.summary().mutable_restoration();
  if (result.sigma) chosen.set_sigma(*result.sigma);
  if (result.delta) chosen.set_delta(*result.delta);
  chosen.set_lambda(result.lambda);
  chosen.set_prior(static_cast<v1::Prior>(method.prior));
  chosen.set_solver(static_cast<v1::RestorationSolver>(method.solver));
  ReportLCurve(result.l_curve, chosen);
  return absl::OkStatus();
}

}  // namespace gibbs::jobs

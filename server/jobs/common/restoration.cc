#include "server/jobs/common/restoration.h"

#include <vector>

namespace gibbs::jobs {

static_assert(SameNumbers<Prior>(v1::Prior_MAX,
                                 {{Prior::kTv, v1::PRIOR_TV},
                                  {Prior::kAnisotropicTv, v1::PRIOR_TV_ANISOTROPIC},
                                  {Prior::kDct, v1::PRIOR_DCT},
                                  {Prior::kNonlocal, v1::PRIOR_NONLOCAL},
                                  {Prior::kTikhonov, v1::PRIOR_TIKHONOV},
                                  {Prior::kHuber, v1::PRIOR_HUBER},
                                  {Prior::kSmoothL1, v1::PRIOR_SMOOTH_L1},
                                  {Prior::kTgv, v1::PRIOR_TGV},
                                  {Prior::kLp, v1::PRIOR_LP},
                                  {Prior::kL0, v1::PRIOR_L0},
                                  {Prior::kTruncatedQuadratic, v1::PRIOR_TRUNCATED_QUADRATIC},
                                  {Prior::kGemanMcClure, v1::PRIOR_GEMAN_MCCLURE},
                                  {Prior::kHebertLeahy, v1::PRIOR_HEBERT_LEAHY},
                                  {Prior::kCharbonnier, v1::PRIOR_CHARBONNIER},
                                  {Prior::kGemanReynolds, v1::PRIOR_GEMAN_REYNOLDS},
                                  {Prior::kHaar, v1::PRIOR_HAAR},
                                  {Prior::kDaubechies, v1::PRIOR_DAUBECHIES},
                                  {Prior::kDctL1, v1::PRIOR_DCT_L1},
                                  {Prior::kPca, v1::PRIOR_PCA},
                                  {Prior::kLearnt, v1::PRIOR_LEARNT}}));
static_assert(SameNumbers<RestorationSolver>(
    v1::RestorationSolver_MAX,
    {{RestorationSolver::kPrimalDual, v1::RESTORATION_SOLVER_PRIMAL_DUAL},
     {RestorationSolver::kShrinkage, v1::RESTORATION_SOLVER_SHRINKAGE},
     {RestorationSolver::kSplitting, v1::RESTORATION_SOLVER_SPLITTING},
     {RestorationSolver::kAdmm, v1::RESTORATION_SOLVER_ADMM},
     {RestorationSolver::kFista, v1::RESTORATION_SOLVER_FISTA},
     {RestorationSolver::kArtur, v1::RESTORATION_SOLVER_ARTUR},
     {RestorationSolver::kLegend, v1::RESTORATION_SOLVER_LEGEND},
     {RestorationSolver::kGnc, v1::RESTORATION_SOLVER_GNC},
     {RestorationSolver::kMeanField, v1::RESTORATION_SOLVER_MEAN_FIELD},
     {RestorationSolver::kLabels, v1::RESTORATION_SOLVER_LABELS}}));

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

void AddChannel(const RestorationResult& channel, RestorationResult& total) {
  total.summary.measurement.AddWithBound(channel.summary.measurement);
  total.summary.stop_reason = channel.summary.stop_reason;
  for (int row = 0; row < total.edges.rows(); ++row) {
    float* edges = total.edges.Row(row);
    for (int x = 0; x < total.edges.width(); ++x)
      edges[x] = std::min(edges[x], channel.edges.Row(row)[x]);
  }
}

absl::Status EndRestoration(RestorationResult& result, Method method, JobRun& state,
                            const Image& alpha, const io::Validity& validity) {
  state.EndSolve(result.summary);
  state.outputs().EmitPicture(v1::OUTPUT_KIND_IMAGE, result.image, alpha, validity);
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

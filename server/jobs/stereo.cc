#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "engine/core/arithmetic.h"
#include "engine/core/magnitude.h"
#include "engine/io/colouring.h"
#include "engine/io/formats/ply.h"
#include "engine/problems/stereo.h"
#include "engine/stereo/occlusions.h"
#include "server/jobs/common/correspondence.h"
#include "server/jobs/common/discrete.h"

namespace gibbs::jobs {
namespace {

static_assert(SameNumbers<StereoModel>(v1::StereoModel_MAX,
                                       {{StereoModel::kRobust, v1::STEREO_MODEL_ROBUST},
                                        {StereoModel::kClassic, v1::STEREO_MODEL_CLASSIC},
                                        {StereoModel::kPlanes, v1::STEREO_MODEL_PLANES}}));
static_assert(SameNumbers<StereoPrior>(v1::StereoPrior_MAX,
                                       {{StereoPrior::kPotts, v1::STEREO_PRIOR_POTTS},
                                        {StereoPrior::kLinear, v1::STEREO_PRIOR_LINEAR},
                                        {StereoPrior::kQuadratic, v1::STEREO_PRIOR_QUADRATIC}}));

struct StereoJob {
  Input left;
  Input right;
  StereoOptions options;
  std::optional<io::Calibration> calibration;
  LabelLimit label_limit;
  int threads = 1;
  double estimate_seconds = 0;

  bool Rectifies() const { return calibration && calibration->rectifications; }

  double Bytes() const {
    // The outputs are made from the result and a few copies of it.
    return left.PictureBytes() + right.PictureBytes() +
           std::max(
               Image::Bytes(left.extent(), 2 * std::max(left.channels(), right.channels()) + 7),
               StereoBytes(left.extent(), left.channels(), options, threads));
  }
};

// 8-bit colours as they are, and others stretched over their range.
Image VertexColours(const Image& picture, io::SampleType type) {
  Image colours = picture.channels() == 3 ? picture.Clone() : Brightness(picture);
  const ValueRange range = RangeOf(colours);
  if (type != io::SampleType::kUint8)
    Transform(colours, [=](float value) {
      return 255 * ((value - range.least) / std::max(1e-30F, range.greatest - range.least));
    });
  return colours;
}

absl::Status EmitAll(const StereoJob& job, const StereoResult& result, const Image& left,
                     OutputSet& outputs) {
  const Image& disparity = result.disparity;
  GIBBS_RETURN_IF_ERROR(outputs.Emit(v1::OUTPUT_KIND_DISPARITY, disparity));
  GIBBS_RETURN_IF_ERROR(outputs.Emit(v1::OUTPUT_KIND_CONFIDENCE, result.confidence));
  if (outputs.Wants(v1::OUTPUT_KIND_OCCLUSION))
    GIBBS_RETURN_IF_ERROR(
        outputs.Emit(v1::OUTPUT_KIND_OCCLUSION, stereo::FindOcclusions(disparity)));
  if (outputs.Wants(v1::OUTPUT_KIND_PICTURE))
    GIBBS_RETURN_IF_ERROR(
        outputs.Emit(v1::OUTPUT_KIND_PICTURE,
                     io::ColourScalars(disparity, result.range.least, result.range.greatest)));
  if (!job.calibration) return absl::OkStatus();
  GIBBS_RETURN_IF_ERROR(outputs.Emit(v1::OUTPUT_KIND_WARPED, left));
  for (const v1::OutputKind kind : {v1::OUTPUT_KIND_CLOUD, v1::OUTPUT_KIND_MESH}) {
    if (outputs.Wants(kind))
      outputs.EmitFile(kind, io::EncodePly(disparity, VertexColours(left, job.left.info().type),
                                           *job.calibration, kind == v1::OUTPUT_KIND_MESH));
  }
  if (!outputs.Wants(v1::OUTPUT_KIND_DEPTH)) return absl::OkStatus();
  Image depth = disparity.Clone();
  Transform(depth,
            [calibration = *job.calibration](float value) { return calibration.Depth(value); });
  return outputs.Emit(v1::OUTPUT_KIND_DEPTH, depth);
}

absl::StatusOr<io::Picture> ReadRectified(const StereoJob& job, int side, JobRun& state) {
  GIBBS_ASSIGN_OR_RETURN(io::Picture picture, state.Read(side == 0 ? job.left : job.right));
  if (!job.Rectifies()) return picture;
  const Image flow = (*job.calibration->rectifications)[side].Flow(job.left.extent());
  GIBBS_REQUIRE(LargestMagnitude(flow).value_or(INFINITY) < 1e9,
                "calibration: its distortion folds the image");
  GIBBS_ASSIGN_OR_RETURN(Resampled rectified, ApplyFlow(picture.pixels, flow));
  // Nothing that was said of the raw pixels holds for these.
  return io::Picture{.pixels = std::move(rectified.image), .stored = picture.stored};
}

absl::StatusOr<std::optional<io::Calibration>> ReadCalibration(const v1::StereoSpec& spec,
                                                               const Input& left) {
  const Extent extent = left.extent();
  GIBBS_REQUIRE(spec.has_focal_length() == spec.has_baseline(),
                spec.has_baseline() ? "focal_length" : "baseline",
                ": give both focal_length and baseline");
  GIBBS_REQUIRE(!spec.has_baseline() || !spec.has_calibration(),
                "calibration: give it or focal_length and baseline, not both");
  if (spec.has_calibration())
    return Prefixed("calibration: ",
                    io::ReadCalibration(spec.calibration().data(), extent, left.channels() > 1));
  if (!spec.has_baseline()) return std::nullopt;
  for (const auto& [field, value] :
       {std::pair("focal_length", spec.focal_length()), {"baseline", spec.baseline()}})
    GIBBS_REQUIRE(value > 0 && value < 1e9, field, ": ", value, " is not above 0 and below 1e9");
  return io::Calibration{.focal_x = spec.focal_length(),
                         .focal_y = spec.focal_length(),
                         .centre_x = (extent.width - 1) / 2.0,
                         .centre_y = (extent.height - 1) / 2.0,
                         .baseline = spec.baseline()};
}

// An estimated range is kept in `job`, for the run that follows once its memory is free.
absl::Status Run(StereoJob& job, JobRun& state) {
  GIBBS_ASSIGN_OR_RETURN(const io::Picture left, ReadRectified(job, 0, state));
  GIBBS_ASSIGN_OR_RETURN(const io::Picture right, ReadRectified(job, 1, state));
  if (!job.options.range) {
    const RunControl clock;
    GIBBS_ASSIGN_OR_RETURN(job.options.range, EstimateDisparities(left.pixels, right.pixels,
                                                                  job.options.solver.effort));
    job.estimate_seconds = clock.seconds();
    GIBBS_RETURN_IF_ERROR(job.label_limit.Check("disparities", job.options.range->count()));
    GIBBS_RETURN_IF_ERROR(state.Reserve(job.Bytes()));
  }
  GIBBS_ASSIGN_OR_RETURN(const StereoResult result,
                         MatchStereo(left.pixels, right.pixels, job.options, state.StartSolve()));
  state.EndSolve(result.summary);
  state.summary().set_solve_seconds(state.summary().solve_seconds() + job.estimate_seconds);
  v1::StereoSummary& chosen = *state.summary().mutable_stereo();
  chosen.set_model(static_cast<v1::StereoModel>(job.options.ChooseModel()));
  chosen.set_min_disparity(result.range.least);
  chosen.set_max_disparity(result.range.greatest);
  chosen.set_lambda(result.prior.weight);
  chosen.set_truncation(
      std::min<double>(result.prior.limit, std::pow(result.range.count() - 1, result.prior.power)));
  ReportSolvers(result.solvers, chosen);
  const auto [offset, roll, scale] = result.misalignment;
  for (const double part : {offset, roll, scale}) chosen.add_misalignment(part);
  chosen.set_rectified(job.Rectifies());
  state.outputs().Inherit(left);
  return EmitAll(job, result, left.pixels, state.outputs());
}

}  // namespace

absl::StatusOr<JobPlan> PlanStereo(const v1::Job& request, Intake& intake) {
  const v1::StereoSpec& spec = request.stereo();
  const auto job = std::make_shared<StereoJob>();
  GIBBS_ASSIGN_OR_RETURN(job->left, intake.Open("left", spec.left(), Intake::FlatImage()));
  GIBBS_ASSIGN_OR_RETURN(job->right, intake.Open("right", spec.right(), Intake::FlatImage()));
  GIBBS_RETURN_IF_ERROR(job->right.RequireExtent(job->left.axes(), "left"));
  StereoOptions& options = job->options;
  options = {.model = OptionalEnum<StereoModel>(spec.model()),
             .prior = OptionalEnum<StereoPrior>(spec.prior()),
             .lambda = GIBBS_OPTIONAL(spec, lambda),
             .truncation = GIBBS_OPTIONAL(spec, truncation),
             .cost_power = GIBBS_OPTIONAL(spec, cost_power),
             .cost_limit = GIBBS_OPTIONAL(spec, cost_limit),
             .contrast = GIBBS_OPTIONAL(spec, contrast),
             .contrast_boost = GIBBS_OPTIONAL(spec, contrast_boost),
             .whole_numbers = !io::IsFloat(job->left.info().type),
             .solver_given = spec.solver_options().solver() != v1::DISCRETE_SOLVER_UNSPECIFIED};
  GIBBS_ASSIGN_OR_RETURN(options.solver, ReadSolverOptions(request, spec.solver_options()));
  if (options.ChooseModel() == StereoModel::kClassic)
    GIBBS_RETURN_IF_ERROR(job->right.RequireLike(job->left, "left"));
  const io::Axes& axes = job->left.axes();
  JobPlan plan{{DisparityForm(axes), OutputForm::Whole(v1::OUTPUT_KIND_OCCLUSION, axes, 255),
                OutputForm::Share(v1::OUTPUT_KIND_CONFIDENCE, axes), PictureForm(axes)}};
  GIBBS_ASSIGN_OR_RETURN(job->calibration, ReadCalibration(spec, job->left));
  if (job->calibration) {
    plan.outputs.push_back(OutputForm::Real(
        v1::OUTPUT_KIND_WARPED, {axes.extent.height, axes.extent.width, job->left.channels()}, 2,
        job->left.info().type));
    if (const std::optional<int> count = job->calibration->disparities)
      options.range = {0, *count - 1};
    plan.outputs.push_back(
        OutputForm::Real(v1::OUTPUT_KIND_DEPTH, axes.SpatialShape(), 2, io::SampleType::kFloat32));
    for (const v1::OutputKind kind : {v1::OUTPUT_KIND_CLOUD, v1::OUTPUT_KIND_MESH})
      plan.outputs.push_back(OutputForm::File(
          kind, v1::FORMAT_PLY, io::PlyBytes(axes.extent, kind == v1::OUTPUT_KIND_MESH)));
  }
  for (const v1::OutputKind kind :
       {v1::OUTPUT_KIND_DEPTH, v1::OUTPUT_KIND_CLOUD, v1::OUTPUT_KIND_MESH})
    GIBBS_REQUIRE(job->calibration || !WantsOutput(request, kind),
                  "calibration: depth, a cloud and a mesh need one, or focal_length and baseline");
  if (spec.has_disparities()) options.range = {spec.disparities().min(), spec.disparities().max()};
  if (!spec.misalignment().empty()) {
    GIBBS_REQUIRE(spec.misalignment_size() == 3,
                  "misalignment: it takes an offset, a roll and a scale");
    options.misalignment = {.offset = spec.misalignment(0),
                            .roll = spec.misalignment(1),
                            .scale = spec.misalignment(2)};
  }
  GIBBS_RETURN_IF_ERROR(options.Validate(axes.extent));
  job->label_limit = intake.label_limit();
  if (options.range)
    GIBBS_RETURN_IF_ERROR(job->label_limit.Check("disparities", options.range->count()));
  job->threads = ThreadCount();
  plan.working_bytes = job->Bytes();
  plan.run = [job](JobRun& state) { return Run(*job, state); };
  return plan;
}

}  // namespace gibbs::jobs

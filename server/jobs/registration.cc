#include "engine/problems/registration.h"

#include <Eigen/LU>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include "engine/io/formats/nifti_header.h"
#include "engine/motion/registration/resampling.h"
#include "server/jobs/common/correspondence.h"

namespace gibbs::jobs {
namespace {

static_assert(SameNumbers<MotionModel>(v1::MotionModel_MAX,
                                       {{MotionModel::kTranslation, v1::MOTION_MODEL_TRANSLATION},
                                        {MotionModel::kRigid, v1::MOTION_MODEL_RIGID},
                                        {MotionModel::kAffine, v1::MOTION_MODEL_AFFINE},
                                        {MotionModel::kProjective, v1::MOTION_MODEL_PROJECTIVE},
                                        {MotionModel::kSpline, v1::MOTION_MODEL_SPLINE},
                                        {MotionModel::kSimilarity, v1::MOTION_MODEL_SIMILARITY}}));
static_assert(SameNumbers<Interpolation>(v1::Interpolation_MAX,
                                         {{Interpolation::kSmooth, v1::INTERPOLATION_SMOOTH},
                                          {Interpolation::kNearest, v1::INTERPOLATION_NEAREST}}));

struct RegisterJob {
  Input fixed;
  Input moving;
  std::optional<Input> mask;
  RegistrationOptions options;
  // Either is applied in place of a search.
  std::optional<VoxelMap> matrix;
  std::optional<Input> transform;
  WarpOptions warp;
};

// From each volume's voxels to physical coordinates: NIfTI's if both have them, and else along the
// axes. Lengths are in millimetres if both name a unit, and a volume of no stated size takes the
// other's.
std::array<VoxelMap, 2> Placements(const std::array<const Input*, 2>& inputs) {
  std::array<io::VoxelSize, 2> voxels = {inputs[0]->geometry().voxel, inputs[1]->geometry().voxel};
  const std::array headers = {io::KeptHeader(inputs[0]->geometry()),
                              io::KeptHeader(inputs[1]->geometry())};
  std::array<VoxelMap, 2> placements;
  for (const int side : {0, 1}) {
    const io::VoxelSize& voxel = voxels[voxels[side].x > 0 ? side : 1 - side];
    const double unit =
        voxels[0].unit_metres > 0 && voxels[1].unit_metres > 0 ? 1000 * voxel.unit_metres : 1;
    const Spacing spacing = voxel.InColumns();
    VoxelMap& placement = placements[side] = VoxelMap::Identity();
    if (headers[0] && headers[1]) {
      const nifti_image& header = *headers[side];
      const nifti_dmat44& affine = header.sform_code > 0 ? header.sto_xyz : header.qto_xyz;
      placement.topRows<3>() =
          unit * Eigen::Map<const Eigen::Matrix<double, 3, 4, Eigen::RowMajor>>(affine.m[0]);
      placement.leftCols<3>().colwise().normalize();
    }
    placement.leftCols<3>() *=
        ((voxel.x > 0 ? unit * voxel.x : 1) * Eigen::Vector3d(1, spacing.y, spacing.z))
            .asDiagonal();
  }
  return placements;
}

absl::StatusOr<VoxelMap> ReadMatrix(const v1::RegisterSpec& spec, bool volume) {
  const int count = volume ? 16 : 9;
  GIBBS_REQUIRE(spec.matrix_size() == count, "matrix: it has ", spec.matrix_size(),
                " numbers, but ", volume ? "volumes" : "images", " need ", count);
  return volume ? VoxelMap(VoxelMap(spec.matrix().data()).transpose())
                : motion::AsVoxelMap(Homography(spec.matrix().data()).transpose());
}

// 0 where a pixel has no data or lies outside the mask. Empty if there is no such pixel.
Image Compared(const io::Picture& picture, const Labeling& mask) {
  const Planes<uint8_t> valid = picture.validity.Mask();
  if (valid.empty() && mask.empty()) return {};
  Image compared(picture.pixels.extent(), 1);
  ForEachRow(compared.extent(), 1, [&](int row) {
    for (int x = 0; x < compared.width(); ++x)
      compared.Row(row)[x] =
          (valid.empty() || valid.Row(row)[x] != 0) && (mask.empty() || mask.Row(row)[x] != 0) ? 1
                                                                                               : 0;
  });
  return compared;
}

absl::StatusOr<Registration> FindOrRead(const RegisterJob& job, const io::Picture& fixed,
                                        const io::Picture& moving, JobRun& state) {
  if (job.matrix || job.transform) {
    Registration given{.map = job.matrix.value_or(VoxelMap::Identity())};
    GIBBS_ASSIGN_OR_RETURN(given.flow, job.matrix ? FlowOfMap(*job.matrix, job.fixed.extent())
                                                  : ReadFlow(*job.transform));
    state.StartSolve();
    return given;
  }
  GIBBS_ASSIGN_OR_RETURN(const Labeling mask, job.mask ? job.mask->ReadMask() : Labeling());
  const std::array masks = {Compared(fixed, mask), Compared(moving, {})};
  RegistrationOptions options = job.options;
  options.fixed_mask = masks.data();
  options.moving_mask = &masks[1];
  return Register(fixed.pixels, moving.pixels, options, state.StartSolve());
}

void Summarize(const RegisterJob& job, const Registration& result, v1::RegisterSummary& chosen) {
  if (job.transform) return;
  const auto list = [](const auto& matrix, auto& to) {
    for (const double entry : matrix.template reshaped<Eigen::RowMajor>()) to.Add(entry);
  };
  if (job.fixed.extent().depth == 1) {
    list(motion::AsHomography(result.map), *chosen.mutable_matrix());
  } else {
    list(result.map, *chosen.mutable_matrix());
    list(VoxelMap(job.options.moving_to_world * result.map * job.options.fixed_to_world.inverse()),
         *chosen.mutable_world_matrix());
  }
  if (job.matrix) return;
  chosen.set_model(static_cast<v1::MotionModel>(job.options.model));
  chosen.set_correlation(result.alignment.agreement.correlation);
  chosen.set_overlap(result.alignment.agreement.overlap);
  chosen.set_significance(result.significance);
}

absl::Status Run(const RegisterJob& job, JobRun& state) {
  GIBBS_ASSIGN_OR_RETURN(const io::Picture fixed, state.Read(job.fixed));
  GIBBS_ASSIGN_OR_RETURN(const io::Picture moving, state.Read(job.moving));
  GIBBS_ASSIGN_OR_RETURN(const Registration result, FindOrRead(job, fixed, moving, state));
  state.EndSolve(result.summary);
  Summarize(job, result, *state.summary().mutable_registration());
  InheritWarped(fixed, moving, state.outputs());
  GIBBS_RETURN_IF_ERROR(state.outputs().Emit(v1::OUTPUT_KIND_FLOW, result.flow));
  return EmitWarped(moving, result.flow, job.warp, state.outputs());
}

}  // namespace

absl::StatusOr<JobPlan> PlanRegistration(const v1::Job& job, Intake& intake) {
  const v1::RegisterSpec& spec = job.register_();
  RegisterJob parts{
      .options = {.model =
                      OptionalEnum<MotionModel>(spec.model())
                          .value_or(spec.has_cells() ? MotionModel::kSpline : MotionModel::kAffine),
                  .cells = GIBBS_OPTIONAL(spec, cells)},
      .warp = {
          .fill = GIBBS_OPTIONAL(spec, fill),
          .interpolation =
              OptionalEnum<Interpolation>(spec.interpolation()).value_or(Interpolation::kSmooth)}};
  GIBBS_RETURN_IF_ERROR(parts.options.Validate());
  GIBBS_ASSIGN_OR_RETURN(parts.fixed,
                         intake.Open("fixed", spec.fixed(), Intake::ImageOrVolume(spec.volume())));
  GIBBS_ASSIGN_OR_RETURN(
      parts.moving, intake.Open("moving", spec.moving(), Intake::ImageOrVolume(spec.volume())));
  const io::Axes& axes = parts.fixed.axes();
  const bool volume = axes.extent.depth > 1;
  GIBBS_RETURN_IF_ERROR(parts.options.Validate(axes.extent, parts.moving.extent()));
  GIBBS_ASSIGN_OR_RETURN(parts.mask, intake.OpenLabels("mask", spec.mask(), axes));
  GIBBS_ASSIGN_OR_RETURN(parts.transform,
                         OpenFlow(intake, "transform", spec.transform(), parts.fixed));
  if (!spec.matrix().empty()) {
    GIBBS_ASSIGN_OR_RETURN(parts.matrix, ReadMatrix(spec, volume));
  }
  GIBBS_REQUIRE(!parts.matrix || !parts.transform, "transform: give it or matrix, not both");
  GIBBS_REQUIRE(!(parts.matrix || parts.transform) || !(parts.mask || spec.has_cells()),
                parts.mask ? "mask" : "cells",
                ": it applies to a search, which matrix and transform replace");
  if (volume) {
    const auto [fixed, moving] = Placements({&parts.fixed, &parts.moving});
    parts.options.fixed_to_world = fixed;
    parts.options.moving_to_world = moving;
  }
  const double search = RegisterBytes(axes.extent, parts.moving.extent(), parts.options) +
                        Image::Bytes(axes.extent, 1) + Image::Bytes(parts.moving.extent(), 1) +
                        (parts.mask ? parts.mask->LabelBytes() : 0);
  return JobPlan{
      {WarpedForm(parts.fixed, parts.moving), FlowForm(axes)},
      MotionJobBytes(parts.fixed, parts.moving, parts.matrix || parts.transform ? 0 : search),
      [parts](JobRun& state) { return Run(parts, state); }};
}

}  // namespace gibbs::jobs

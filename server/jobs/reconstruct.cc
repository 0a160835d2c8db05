
#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "engine/problems/mri.h"
#include "engine/problems/tomography.h"
#include "server/jobs/common/job.h"
#include "server/jobs/common/restoration.h"

namespace gibbs::jobs {
namespace {

static_assert(SameNumbers<KspaceLayout>(v1::KspaceLayout_MAX,
                                        {{KspaceLayout::kCorner, v1::KSPACE_LAYOUT_CORNER},
                                         {KspaceLayout::kShifted, v1::KSPACE_LAYOUT_SHIFTED},
                                         {KspaceLayout::kCentered, v1::KSPACE_LAYOUT_CENTERED}}));

absl::StatusOr<std::vector<double>> ReadAngles(const v1::ReconstructSpec& spec, int views,
                                               Intake& intake) {
  GIBBS_REQUIRE(!(spec.has_angles() && spec.has_angle_list()),
                "angles: give it or angle_list, not both");
  if (spec.has_angle_list()) {
    const Intake::Form list{io::Content::kMatrix, "one row or column of angles",
                            [](const io::Shape& shape, int /*named*/) {
                              const bool line = shape.size() == 1 ||
                                                (shape.size() == 2 && std::ranges::min(shape) == 1);
                              return line && std::ranges::max(shape) <= kMaxDetectors
                                         ? std::optional(static_cast<int>(shape.size()))
                                         : std::nullopt;
                            }};
    GIBBS_ASSIGN_OR_RETURN(const Input input, intake.Open("angle_list", spec.angle_list(), list));
    return input.ReadMatrix();
  }
  const double step = spec.has_angles() ? spec.angles().step() : 180.0 / views;
  // A step typed with few digits, such as 0.333, must not add a view.
  const double count =
      spec.has_angles() ? (spec.angles().stop() - spec.angles().start()) / step : views;
  GIBBS_REQUIRE(count > 0 && count <= kMaxDetectors, "angles: ", spec.angles().start(), ":",
                spec.angles().stop(), ":", step, " does not hold 1 to ", kMaxDetectors, " angles");
  std::vector<double> angles(
      static_cast<size_t>(std::abs(count - views) < 0.5 ? views : std::ceil(count - 1e-6)));
  for (int view = 0; view < std::ssize(angles); ++view)
    angles[view] = spec.angles().start() + view * step;
  return angles;
}

absl::StatusOr<JobPlan> PlanTomography(const v1::Job& job, const Input& input, Intake& intake) {
  const v1::ReconstructSpec& spec = job.reconstruct();
  GIBBS_REQUIRE(!spec.has_mask() && spec.layout() == v1::KSPACE_LAYOUT_UNSPECIFIED,
                spec.has_mask() ? "mask" : "layout", ": it applies to mri");
  TomographyOptions options{.restoration = ReadRestorationOptions(job, spec),
                            .emission = spec.modality() == v1::MODALITY_PET,
                            .size = GIBBS_OPTIONAL(spec, size).value_or(input.extent().height),
                            .allow_negative = spec.allow_negative()};
  GIBBS_ASSIGN_OR_RETURN(options.angles, ReadAngles(spec, input.extent().width, intake));
  GIBBS_ASSIGN_OR_RETURN(const Method method, TomographyMethod(options, input.extent()));
  io::Shape shape = {options.size, options.size};
  GIBBS_RETURN_IF_ERROR(intake.CountPixels("size", shape));
  if (input.axes().Has('C')) shape.push_back(input.channels());
  const auto run = [=](JobRun& state) -> absl::Status {
    GIBBS_ASSIGN_OR_RETURN(const io::Picture sinogram, state.Read(input));
    GIBBS_ASSIGN_OR_RETURN(RestorationResult result,
                           ReconstructSlice(sinogram.pixels, options, state.StartSolve()));
    return EndRestoration(result, method, state);
  };
  return JobPlan{
      RestoredForms(shape, 2, io::SampleType::kFloat32),
      input.PictureBytes() + TomographyBytes({input.extent(), input.channels()}, options, method),
      run};
}

absl::StatusOr<JobPlan> PlanMri(const v1::Job& job, const Input& input, Intake& intake) {
  const v1::ReconstructSpec& spec = job.reconstruct();
  GIBBS_REQUIRE(
      !(spec.has_angles() || spec.has_angle_list() || spec.has_size() || spec.allow_negative()),
      "modality: mri takes no angles, angle_list, size or allow_negative");
  const MriOptions options{ReadRestorationOptions(job, spec),
                           OptionalEnum<KspaceLayout>(spec.layout())};
  GIBBS_ASSIGN_OR_RETURN(const Method method, MriMethod(options, input.extent(), input.channels()));
  GIBBS_ASSIGN_OR_RETURN(const std::optional<Input> mask,
                         intake.OpenLabels("mask", spec.mask(), input.axes()));
  const auto run = [=](JobRun& state) -> absl::Status {
    GIBBS_ASSIGN_OR_RETURN(io::Picture kspace, input.ReadSamples());
    GIBBS_ASSIGN_OR_RETURN(const Labeling sampled, mask ? mask->ReadMask() : Labeling());
    GIBBS_ASSIGN_OR_RETURN(MriResult result, ReconstructMri(std::move(kspace.pixels), sampled,
                                                            options, state.StartSolve()));
    state.summary().mutable_restoration()->set_layout(static_cast<v1::KspaceLayout>(result.layout));
    return EndRestoration(result, method, state);
  };
  return JobPlan{RestoredForms(input.axes().SpatialShape(), 2, io::SampleType::kFloat32),
                 input.PictureBytes() + (mask ? mask->LabelBytes() : 0) +
                     MriBytes(input.extent(), options, method),
                 run};
}

}  // namespace

absl::StatusOr<JobPlan> PlanReconstruct(const v1::Job& job, Intake& intake) {
  const v1::ReconstructSpec& spec = job.reconstruct();
  GIBBS_REQUIRE(spec.modality() != v1::MODALITY_UNSPECIFIED, "modality: set it to ct, mri or pet");
  const bool mri = spec.modality() == v1::MODALITY_MRI;
  GIBBS_ASSIGN_OR_RETURN(const Input input,
                         intake.Open("image", spec.image(),
                                     Intake::Main(Intake::Pixels(
                                         2, mri ? io::Content::kComplex : io::Content::kKernel))));
  return (mri ? PlanMri : PlanTomography)(job, input, intake);
}

}  // namespace gibbs::jobs

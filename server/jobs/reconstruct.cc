#include <absl/strings/str_format.h>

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
static_assert(SameNumbers<SinogramOrder>(
    v1::SinogramOrder_MAX, {{SinogramOrder::kDetectorsFirst, v1::SINOGRAM_ORDER_DETECTORS_FIRST},
                            {SinogramOrder::kAnglesFirst, v1::SINOGRAM_ORDER_ANGLES_FIRST}}));
static_assert(SameNumbers<ProjectionValues>(
    v1::ProjectionValues_MAX,
    {{ProjectionValues::kLineIntegrals, v1::PROJECTION_VALUES_LINE_INTEGRALS},
     {ProjectionValues::kCounts, v1::PROJECTION_VALUES_COUNTS}}));

// A sinogram or a stack. An array's last axis of up to 4 holds channels.
Intake::Form ProjectionsForm() {
  return {io::Content::kKernel, "a sinogram, or angles x rows x detectors",
          [](const io::Shape& shape, int named) -> std::optional<int> {
            constexpr int kMostColours = 4;
            if (named != 0) return named;
            if (shape.size() == 3) return shape[2] > kMostColours ? 3 : 2;
            return shape.size() == 2 ? std::optional(2) : std::nullopt;
          }};
}

Intake::Form FramesForm() {
  return {io::Content::kKernel, "[frames x] [rows x] detectors",
          [](const io::Shape& shape, int named) {
            const int rank = named != 0 ? named : static_cast<int>(shape.size());
            return rank >= 1 && rank <= 3 ? std::optional(rank) : std::nullopt;
          }};
}

// Several coils are read as a volume, whose columns are the coils.
Intake::Form KspaceForm() {
  return {io::Content::kComplex, "complex [slices x] rows x columns [x coils]",
          [](const io::Shape& shape, int /*named*/) {
            const auto rank = static_cast<int>(shape.size()) - 1;
            return rank == 2 || rank == 3 ? std::optional(rank)
                   : rank == 1            ? std::optional(2)
                                          : std::nullopt;
          }};
}

// The rows and columns of such an input, with two channels a coil.
Space CoilSpace(const Input& input) {
  const Extent extent = input.extent();
  if (input.axes().spatial_rank == 2) return {extent, input.channels()};
  return {{extent.height, extent.depth}, extent.width * input.channels()};
}

absl::StatusOr<Image> ReadCoils(const Input& input) {
  GIBBS_ASSIGN_OR_RETURN(io::Picture picture, input.ReadSamples());
  if (input.axes().spatial_rank == 2) return std::move(picture.pixels);
  Image coils = CoilSpace(input).Zeros();
  ForEachRow(coils.extent(), coils.channels(), [&](int y) {
    for (int x = 0; x < coils.width(); ++x) {
      for (int channel = 0; channel < coils.channels(); ++channel)
        coils.Row(y, channel)[x] =
            picture.pixels.Row(y * coils.width() + x, channel % 2)[channel / 2];
    }
  });
  return coils;
}

// The reverse of that.
Image AsVolume(const Image& coils) {
  Image volume({coils.channels() / 2, coils.width(), coils.rows()}, 2);
  ForEachRow(volume.extent(), 2, [&](int row) {
    for (int channel = 0; channel < coils.channels(); ++channel)
      volume.Row(row, channel % 2)[channel / 2] =
          coils.Row(row / coils.width(), channel)[row % coils.width()];
  });
  return volume;
}

absl::StatusOr<Image> ReadFrames(const std::optional<Input>& input) {
  if (!input) return Image();
  GIBBS_ASSIGN_OR_RETURN(io::Picture frames, input->ReadSamples());
  return std::move(frames.pixels);
}

// Nothing if none are given.
absl::StatusOr<std::vector<double>> ReadAngles(const v1::ReconstructSpec& spec, Extent projections,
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
  if (!spec.has_angles()) return std::vector<double>();
  const double step = spec.angles().step();
  const double count = (spec.angles().stop() - spec.angles().start()) / step;
  GIBBS_REQUIRE(count > 0 && count <= kMaxDetectors, "angles: ", spec.angles().start(), ":",
                spec.angles().stop(), ":", step, " does not hold 1 to ", kMaxDetectors, " angles");
  // A step typed with few digits, such as 0.333, must not add a view.
  const auto nearest = static_cast<int>(std::lround(count));
  const bool fits = projections.depth > 1
                        ? nearest == projections.depth
                        : nearest == projections.width || nearest == projections.height;
  std::vector<double> angles(fits ? nearest
                                  : static_cast<size_t>(std::max(1.0, std::ceil(count - 1e-6))));
  for (int view = 0; view < std::ssize(angles); ++view)
    angles[view] = spec.angles().start() + view * step;
  return angles;
}

ScanOptions ReadScanOptions(const v1::ScannerOptions& scanner) {
  return {.axis = GIBBS_OPTIONAL(scanner, rotation_axis),
          .order = OptionalEnum<SinogramOrder>(scanner.order()),
          .values = OptionalEnum<ProjectionValues>(scanner.values()),
          .keep_rings = scanner.keep_rings(),
          .allow_misfit = scanner.allow_misfit(),
          .source_distance = GIBBS_OPTIONAL(scanner, source_distance),
          .detector_distance = GIBBS_OPTIONAL(scanner, detector_distance),
          .detector_pitch = GIBBS_OPTIONAL(scanner, detector_pitch).value_or(1)};
}

void ReportScan(const TomographyResult& result, bool emission, Extent projections,
                v1::RestorationSummary& summary) {
  const ScanFindings& found = result.scan;
  v1::ScanSummary& scan = *summary.mutable_scan();
  scan.set_rotation_axis(found.axis);
  scan.set_order(static_cast<v1::SinogramOrder>(found.order));
  if (!emission) scan.set_values(static_cast<v1::ProjectionValues>(found.values));
  scan.set_dead_detectors(found.dead_detectors);
  if (const std::optional<double> step = found.angle_step) {
    const int views = projections.depth > 1                        ? projections.depth
                      : found.order == SinogramOrder::kAnglesFirst ? projections.height
                                                                   : projections.width;
    scan.set_angles(absl::StrFormat("0:%.6g:%.17g", views * *step, *step));
  }
  if (!result.direct) return;
  summary.clear_prior();
  summary.clear_solver();
}

absl::StatusOr<JobPlan> PlanTomography(const v1::Job& job, Intake& intake) {
  const v1::ReconstructSpec& spec = job.reconstruct();
  const v1::ScannerOptions& scanner = spec.scanner();
  GIBBS_ASSIGN_OR_RETURN(const Input input,
                         intake.Open("image", spec.image(), Intake::Main(ProjectionsForm())));
  GIBBS_REQUIRE(
      !spec.has_mask() && !scanner.has_maps() && spec.layout() == v1::KSPACE_LAYOUT_UNSPECIFIED,
      spec.has_mask()      ? "mask"
      : scanner.has_maps() ? "maps"
                           : "layout",
      ": it applies to mri");
  GIBBS_REQUIRE(!spec.has_size() || spec.size() != 0,
                "size: 0 is not from 1 to the number of detectors");
  TomographyOptions options{.restoration = ReadRestorationOptions(job, spec),
                            .emission = spec.modality() == v1::MODALITY_PET,
                            .size = spec.size(),
                            .allow_negative = spec.allow_negative(),
                            .scan = ReadScanOptions(scanner)};
  GIBBS_ASSIGN_OR_RETURN(options.angles, ReadAngles(spec, input.extent(), intake));
  GIBBS_ASSIGN_OR_RETURN(const Method method, TomographyMethod(options, input.extent()));
  GIBBS_ASSIGN_OR_RETURN(const std::optional<Input> flats,
                         intake.OpenIfSet("flats", scanner.flats(), FramesForm()));
  GIBBS_ASSIGN_OR_RETURN(const std::optional<Input> darks,
                         intake.OpenIfSet("darks", scanner.darks(), FramesForm()));
  const Extent extent = TomographyExtent(options, input.extent());
  io::Shape shape = {extent.height, extent.width};
  if (input.extent().depth > 1) shape.insert(shape.begin(), extent.depth);
  const auto rank = static_cast<int>(shape.size());
  GIBBS_RETURN_IF_ERROR(intake.CountPixels("size", shape));
  if (input.axes().Has('C')) shape.push_back(input.channels());
  const auto run = [=](JobRun& state) -> absl::Status {
    GIBBS_ASSIGN_OR_RETURN(const io::Picture projections, state.Read(input));
    FlatField field;
    GIBBS_ASSIGN_OR_RETURN(field.flats, ReadFrames(flats));
    GIBBS_ASSIGN_OR_RETURN(field.darks, ReadFrames(darks));
    GIBBS_ASSIGN_OR_RETURN(TomographyResult result, ReconstructStack(projections.pixels, options,
                                                                     state.StartSolve(), field));
    GIBBS_RETURN_IF_ERROR(EndRestoration(result, method, state));
    ReportScan(result, options.emission, input.extent(), *state.summary().mutable_restoration());
    return absl::OkStatus();
  };
  const double frames = (flats ? flats->PictureBytes() : 0) + (darks ? darks->PictureBytes() : 0);
  return JobPlan{RestoredForms(shape, rank, io::SampleType::kFloat32),
                 input.PictureBytes() + 2 * frames +
                     TomographyBytes({input.extent(), input.channels()}, options, method),
                 run};
}

absl::StatusOr<JobPlan> PlanMri(const v1::Job& job, Intake& intake) {
  const v1::ReconstructSpec& spec = job.reconstruct();
  GIBBS_ASSIGN_OR_RETURN(const Input input,
                         intake.Open("image", spec.image(), Intake::Main(KspaceForm())));
  GIBBS_REQUIRE(
      !(spec.has_angles() || spec.has_angle_list() || spec.has_size() || spec.allow_negative()),
      "modality: mri takes no angles, angle_list, size or allow_negative");
  std::vector<const google::protobuf::FieldDescriptor*> given;
  v1::ScannerOptions::GetReflection()->ListFields(spec.scanner(), &given);
  for (const auto* field : given)
    GIBBS_REQUIRE(field->name() == "maps", field->name(), ": it does not apply to mri");
  Intake::Form maps_form = KspaceForm();
  if (intake.main_axes().time_points) maps_form.time = Intake::Time::kOneByOne;
  GIBBS_ASSIGN_OR_RETURN(const std::optional<Input> maps,
                         intake.OpenIfSet("maps", spec.scanner().maps(), maps_form));
  GIBBS_REQUIRE(input.channels() == 2 && (!maps || maps->channels() == 2),
                input.channels() == 2 ? "maps" : "image",
                ": k-space is complex, or has a last axis of 2 for its real and imaginary parts");

  const MriOptions options{ReadRestorationOptions(job, spec),
                           OptionalEnum<KspaceLayout>(spec.layout())};
  const Space kspace = CoilSpace(input);
  GIBBS_ASSIGN_OR_RETURN(const Method method, MriMethod(options, kspace.extent, kspace.channels));
  const int rows = kspace.extent.height;
  const int columns = kspace.extent.width;
  const io::Axes slices({input.axes().time_points, rows, columns}, "TYX");
  const io::Axes plane = input.axes().spatial_rank == 2 ? input.axes()
                         : input.axes().Has('T')        ? slices
                                                        : io::Axes({rows, columns}, 2);
  GIBBS_ASSIGN_OR_RETURN(const std::optional<Input> mask,
                         intake.OpenLabels("mask", spec.mask(), plane));
  const auto run = [=](JobRun& state) -> absl::Status {
    GIBBS_ASSIGN_OR_RETURN(Image samples, ReadCoils(input));
    GIBBS_ASSIGN_OR_RETURN(Image sensitivities, maps ? ReadCoils(*maps) : Image());
    GIBBS_ASSIGN_OR_RETURN(const Labeling sampled, mask ? mask->ReadMask() : Labeling());
    GIBBS_ASSIGN_OR_RETURN(MriResult result,
                           ReconstructMri(std::move(samples), sampled, options, state.StartSolve(),
                                          std::move(sensitivities)));
    state.summary().mutable_restoration()->set_layout(static_cast<v1::KspaceLayout>(result.layout));
    GIBBS_RETURN_IF_ERROR(EndRestoration(result, method, state));
    GIBBS_RETURN_IF_ERROR(state.outputs().Emit(v1::OUTPUT_KIND_COMPLEX, result.complex));
    if (!state.outputs().Wants(v1::OUTPUT_KIND_SAVE_MAPS)) return absl::OkStatus();
    return state.outputs().Emit(v1::OUTPUT_KIND_SAVE_MAPS, AsVolume(result.maps));
  };
  constexpr io::SampleType kFloat = io::SampleType::kFloat32;
  const int coils = kspace.channels / 2;
  std::vector<OutputForm> forms = RestoredForms({rows, columns}, 2, kFloat);
  forms.push_back(OutputForm::Real(v1::OUTPUT_KIND_COMPLEX, {rows, columns, 2}, 2, kFloat));
  forms.push_back(
      OutputForm::Real(v1::OUTPUT_KIND_SAVE_MAPS, {rows, columns, coils, 2}, 3, kFloat));
  const double saved =
      WantsOutput(job, v1::OUTPUT_KIND_SAVE_MAPS) ? Image::Bytes({coils, columns, rows}, 2) : 0;
  return JobPlan{forms,
                 input.PictureBytes() + (maps ? 2 * maps->PictureBytes() : 0) +
                     (mask ? mask->LabelBytes() : 0) + saved +
                     MriBytes(kspace.extent, options, method, coils),
                 run};
}

}  // namespace

absl::StatusOr<JobPlan> PlanReconstruct(const v1::Job& job, Intake& intake) {
  const v1::Modality modality = job.reconstruct().modality();
  GIBBS_REQUIRE(modality != v1::MODALITY_UNSPECIFIED, "modality: set it to ct, mri or pet");
  return (modality == v1::MODALITY_MRI ? PlanMri : PlanTomography)(job, intake);
}

}  // namespace gibbs::jobs

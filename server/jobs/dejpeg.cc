#include "engine/problems/dejpeg.h"

#include "engine/io/conversion.h"
#include "engine/io/formats/jpeg.h"
#include "engine/io/formats/jpeg_content.h"
#include "engine/io/orientation.h"
#include "server/jobs/common/restoration.h"

namespace gibbs::jobs {
namespace {

Image TurnUpright(Image image, int orientation) {
  if (orientation == 1 || image.empty()) return image;
  constexpr int64_t kBytes = sizeof(float);
  io::Array view = io::Array::View(
      {io::SampleType::kFloat32, {image.rows(), image.width(), image.channels()}}, image.Row(0));
  view.strides = {kBytes * image.stride() * image.channels(), kBytes, kBytes * image.stride()};
  view.info.axes = "YXC";
  io::ApplyOrientation(orientation, view);
  const io::Axes axes(view.info.shape, 2);
  Image upright(axes.extent, axes.channels);
  io::CopyToPlanes(view, axes, 0, axes.channels, upright);
  return upright;
}

void ReportEarlier(const DejpegResult& result, JobRun& state) {
  if (!result.earlier) return;
  v1::EarlierJpeg& found = *state.summary().mutable_restoration()->mutable_earlier_jpeg();
  found.set_quality(result.earlier->quality);
  found.set_x(result.earlier->start.x);
  found.set_y(result.earlier->start.y);
}

double WorkingBytes(const Input& input, const DejpegOptions& options, Method method) {
  // The header's size is the upright one, and colour may be stored as four inks.
  const Extent extent = input.extent();
  const int components = input.channels() == 1 ? 1 : 4;
  return input.PictureBytes() +
         std::max(DejpegBytes(extent, components, options, method),
                  DejpegBytes({extent.height, extent.width}, components, options, method));
}

absl::Status RunOnFile(std::string_view bytes, const Input& input, const DejpegOptions& options,
                       JobRun& state) {
  GIBBS_ASSIGN_OR_RETURN(io::JpegFile file,
                         Prefixed("image: ", io::ReadJpegContent(bytes, input.read_options())));
  GIBBS_ASSIGN_OR_RETURN(const Method method, DejpegMethod(options, file.content));
  GIBBS_RETURN_IF_ERROR(state.Reserve(WorkingBytes(input, options, method)));
  GIBBS_ASSIGN_OR_RETURN(DejpegResult result, Dejpeg(file.content, options, state.StartSolve()));
  const int orientation = file.metadata.exif.orientation;
  for (Image* image : {&result.image, &result.edges})
    *image = TurnUpright(std::move(*image), orientation);
  io::ApplyOrientation(orientation, file.metadata.geometry.resolution);
  state.outputs().Inherit(std::move(file.metadata));
  ReportEarlier(result, state);
  return EndRestoration(result, method, state);
}

absl::Status RunOnPixels(const Input& input, const DejpegOptions& options, JobRun& state) {
  GIBBS_ASSIGN_OR_RETURN(const io::Picture picture, state.Read(input));
  GIBBS_ASSIGN_OR_RETURN(const Method method, DejpegMethod(options, picture.pixels));
  GIBBS_RETURN_IF_ERROR(state.Reserve(WorkingBytes(input, options, method)));
  GIBBS_ASSIGN_OR_RETURN(DejpegResult result, Dejpeg(picture.pixels, options, state.StartSolve()));
  state.outputs().Inherit(picture);
  ReportEarlier(result, state);
  return EndRestoration(result, method, state, picture.alpha, picture.validity);
}

}  // namespace

absl::StatusOr<JobPlan> PlanDejpeg(const v1::Job& job, Intake& intake) {
  const v1::DejpegSpec& spec = job.dejpeg();
  const DejpegOptions options{ReadRestorationOptions(job, spec),
                              GIBBS_OPTIONAL(spec, strength).value_or(1)};
  GIBBS_REQUIRE(!(spec.has_strength() && spec.has_lambda()),
                "strength: give it or lambda, not both");
  GIBBS_ASSIGN_OR_RETURN(const Method method, DejpegMethod(options));
  GIBBS_ASSIGN_OR_RETURN(const Input input,
                         intake.Open("image", spec.image(), Intake::FlatImage()));
  const auto run = [&spec, input, options,
                    is_jpeg = !spec.image().has_layout() &&
                              io::IsJpeg(spec.image().data())](JobRun& state) {
    return is_jpeg ? RunOnFile(spec.image().data(), input, options, state)
                   : RunOnPixels(input, options, state);
  };
  return JobPlan{RestoredForms(input), WorkingBytes(input, options, method), run};
}

}  // namespace gibbs::jobs

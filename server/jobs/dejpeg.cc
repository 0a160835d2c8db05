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
  if (spec.image().has_layout() || !io::IsJpeg(spec.image().data())) {
    return input.Error(
        "it is not a JPEG file; dejpeg needs the original, and denoise takes others");
  }

  const auto run = [&spec, options, method,
                    reading = input.read_options()](JobRun& state) -> absl::Status {
    GIBBS_ASSIGN_OR_RETURN(io::JpegFile file,
                           Prefixed("image: ", io::ReadJpegContent(spec.image().data(), reading)));
    GIBBS_ASSIGN_OR_RETURN(RestorationResult result,
                           Dejpeg(file.content, options, state.StartSolve()));
    const int orientation = file.metadata.exif.orientation;
    for (Image* image : {&result.image, &result.edges})
      *image = TurnUpright(std::move(*image), orientation);
    io::ApplyOrientation(orientation, file.metadata.geometry.resolution);
    state.outputs().Inherit(std::move(file.metadata));
    return EndRestoration(result, method, state);
  };
  // The header's size is the upright one, and colour may be stored as four inks.
  const Extent extent = input.extent();
  const int components = input.channels() == 1 ? 1 : 4;
  return JobPlan{RestoredForms(input),
                 std::max(DejpegBytes(extent, components, options, method),
                          DejpegBytes({extent.height, extent.width}, components, options, method)) +
                     input.PictureBytes(),
                 run};
}

}  // namespace gibbs::jobs

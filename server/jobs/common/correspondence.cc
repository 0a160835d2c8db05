#include "server/jobs/common/correspondence.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/core/arithmetic.h"
#include "engine/core/magnitude.h"
#include "engine/motion/registration/resampling.h"

namespace gibbs::jobs {
namespace {

absl::StatusOr<Image> PackDisparity(const Image& disparity) {
  const ValueRange range = RangeOf(disparity);
  GIBBS_REQUIRE(range.least >= 0 && range.greatest <= 65535.0F / 256,
                "disparities: PNG holds 0 to 255.99, but these reach ",
                range.least < 0 ? range.least : range.greatest, "; use PFM or NPY");
  Image packed = disparity.Clone();
  // KITTI's readers take 0 for unknown.
  Transform(packed, [](float value) { return std::max(1.0F, 256 * value); });
  return packed;
}

absl::StatusOr<Image> PackFlow(const Image& flow) {
  const ValueRange range = RangeOf(flow);
  GIBBS_REQUIRE(range.least >= -512 && range.greatest <= 32767.0F / 64,
                "flow: PNG holds -512 to 511.98, but this reaches ",
                range.least < -512 ? range.least : range.greatest, "; use FLO or NPY");
  Image packed(flow.extent(), 3);
  ForEachRow(flow.extent(), 3, [&](int row) {
    for (const int part : {0, 1})
      std::transform(flow.Row(row, part), flow.Row(row, part) + flow.width(), packed.Row(row, part),
                     [](float value) { return 64 * value + 32768; });
    std::fill_n(packed.Row(row, 2), flow.width(), 1);
  });
  return packed;
}

io::Shape WithChannels(const io::Axes& axes, int channels) {
  io::Shape shape = axes.SpatialShape();
  shape.push_back(channels);
  return shape;
}

bool IsPackedFlow(const Input& input) {
  return input.extent().depth == 1 && input.channels() == 3 &&
         input.info().type == io::SampleType::kUint16;
}

// The picture moved by the flow, with `beyond` outside it.
absl::StatusOr<Resampled> Warp(const Image& image, const Image& flow, Interpolation interpolation,
                               float beyond) {
  GIBBS_ASSIGN_OR_RETURN(Resampled warped, ApplyFlow(image, flow, interpolation));
  ForEachRow(flow.extent(), image.channels(), [&](int row) {
    for (int channel = 0; channel < image.channels(); ++channel) {
      float* values = warped.image.Row(row, channel);
      for (int x = 0; x < flow.width(); ++x)
        values[x] = warped.inside.Row(row)[x] != 0 ? values[x] : beyond;
    }
  });
  return warped;
}

}  // namespace

OutputForm DisparityForm(const io::Axes& axes) {
  OutputForm form =
      OutputForm::Real(v1::OUTPUT_KIND_DISPARITY, axes.SpatialShape(), 2, io::SampleType::kFloat32);
  form.png = {axes.SpatialShape(), PackDisparity};
  return form;
}

OutputForm FlowForm(const io::Axes& axes) {
  OutputForm form =
      OutputForm::Real(v1::OUTPUT_KIND_FLOW, WithChannels(axes, motion::Dimensions(axes.extent)),
                       axes.spatial_rank, io::SampleType::kFloat32);
  if (axes.extent.depth == 1) form.png = {WithChannels(axes, 3), PackFlow};
  return form;
}

absl::StatusOr<std::optional<Input>> OpenFlow(Intake& intake, std::string field,
                                              const v1::Image& image, const Input& first) {
  GIBBS_ASSIGN_OR_RETURN(
      std::optional<Input> input,
      intake.OpenIfSet(std::move(field), image, Intake::Pixels(first.axes().spatial_rank)));
  if (!input) return input;
  GIBBS_RETURN_IF_ERROR(input->RequireExtent(first.axes(), first.field()));
  const int dimensions = motion::Dimensions(first.extent());
  if (input->axes().channels == dimensions || IsPackedFlow(*input)) return input;
  return input->Error("a flow has ", dimensions,
                      " channels, or is KITTI's 16-bit PNG, but this has ", input->axes().channels);
}

absl::StatusOr<Image> ReadFlow(const Input& input) {
  GIBBS_ASSIGN_OR_RETURN(io::Picture stored, input.ReadSamples());
  if (!IsPackedFlow(input)) return std::move(stored.pixels);
  Image flow(input.extent(), 2);
  BlendInto(stored.pixels, {}, flow);
  Transform(flow, [](float value) { return (value - 32768) / 64; });
  return flow;
}

OutputForm PictureForm(const io::Axes& axes) {
  return {v1::OUTPUT_KIND_PICTURE, WithChannels(axes, 3),  2,
          io::SampleType::kUint8,  io::SampleType::kUint8, 1};
}

OutputForm WarpedForm(const Input& fixed, const Input& moving) {
  return OutputForm::Real(v1::OUTPUT_KIND_WARPED,
                          !moving.axes().Has('C')
                              ? fixed.axes().SpatialShape()
                              : WithChannels(fixed.axes(), moving.axes().channels),
                          fixed.axes().spatial_rank, moving.info().type);
}

absl::Status EmitWarped(const io::Picture& picture, const Image& flow, const WarpOptions& options,
                        OutputSet& outputs) {
  if (!outputs.Wants(v1::OUTPUT_KIND_WARPED)) return absl::OkStatus();
  const std::optional<double> fill = options.fill;
  // NIfTI's NaN is no value that the file chose.
  const io::Metadata& metadata = picture.metadata;
  const std::optional<long double> no_data = metadata.photometric.no_data;
  const bool blank = fill ? no_data == *fill : no_data && metadata.geometry.nifti_header.empty();
  const float beyond = blank  ? NAN
                       : fill ? static_cast<float>(*fill)
                              : std::min(0.0F, RangeOf(picture.pixels).least);
  GIBBS_ASSIGN_OR_RETURN(Resampled warped,
                         Warp(picture.pixels, flow, options.interpolation, beyond));
  GIBBS_ASSIGN_OR_RETURN(
      const Resampled alpha,
      picture.alpha.empty() ? Resampled() : Warp(picture.alpha, flow, options.interpolation, 0));
  const Extent source = picture.pixels.extent();
  const int height = flow.extent().height;
  const io::Validity validity = picture.validity.Resampled(flow.extent(), [&](int row, int x) {
    const auto nearest = [&](int position, int axis, int size) {
      if (axis >= flow.channels()) return 0;
      return std::clamp(position + static_cast<int>(std::floor(flow.Row(row, axis)[x] + 0.5F)), 0,
                        size - 1);
    };
    if (warped.inside.Row(row)[x] == 0) return std::optional<Point>();
    const int slice = nearest(row / height, 2, source.depth);
    return std::optional(Point{nearest(x, 0, source.width),
                               slice * source.height + nearest(row % height, 1, source.height)});
  });
  outputs.EmitPicture(v1::OUTPUT_KIND_WARPED, warped.image, alpha.image, validity);
  return absl::OkStatus();
}

void InheritWarped(const io::Picture& first, const io::Picture& moving, OutputSet& outputs) {
  io::Metadata metadata = moving.metadata;
  metadata.geometry = first.metadata.geometry;
  // A time series keeps its own pace and convention.
  if (const io::Geometry& own = moving.metadata.geometry;
      own.stack.kind != io::StackConvention::kNone) {
    metadata.geometry.stack = own.stack;
    metadata.geometry.frame_seconds = own.frame_seconds;
  }
  outputs.Inherit(std::move(metadata), first.validity);
}

double MotionJobBytes(const Input& fixed, const Input& moving, double solver_bytes) {
  const int channels = moving.axes().channels;
  const double outputs = motion::Interpolator::Bytes(moving.extent(), channels) +
                         Image::Bytes(fixed.extent(), 6 + std::max(channels + 2, 5));
  return fixed.PictureBytes() + moving.PictureBytes() + std::max(solver_bytes, outputs);
}

}  // namespace gibbs::jobs

#include "server/jobs/common/correspondence.h"

#include <algorithm>
#include <cmath>

#include "engine/core/arithmetic.h"
#include "engine/core/magnitude.h"
#include "engine/motion/interpolation.h"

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
  return {axes.extent.height, axes.extent.width, channels};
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
      OutputForm::Real(v1::OUTPUT_KIND_FLOW, WithChannels(axes, 2), 2, io::SampleType::kFloat32);
  form.png = {WithChannels(axes, 3), PackFlow};
  return form;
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
                          2, moving.info().type);
}

void EmitWarped(const io::Picture& picture, const Image& flow, std::optional<double> fill,
                OutputSet& outputs) {
  if (!outputs.Wants(v1::OUTPUT_KIND_WARPED)) return;
  Image inside;
  const auto warp = [&](const Image& image, float beyond) {
    Image warped = motion::Interpolator(image).Warp(flow, &inside);
    ForEachRow(warped.extent(), warped.channels(), [&](int row) {
      for (int channel = 0; channel < warped.channels(); ++channel) {
        float* values = warped.Row(row, channel);
        for (int x = 0; x < warped.width(); ++x)
          values[x] = inside.Row(row)[x] != 0 ? values[x] : beyond;
      }
    });
    return warped;
  };
  // NIfTI's NaN is no value that the file chose.
  const io::Metadata& metadata = picture.metadata;
  const std::optional<long double> no_data = metadata.photometric.no_data;
  const bool blank = fill ? no_data == *fill : no_data && metadata.geometry.nifti_header.empty();
  Image warped = warp(picture.pixels, blank  ? NAN
                                      : fill ? static_cast<float>(*fill)
                                             : std::min(0.0F, RangeOf(picture.pixels).least));
  const Extent source = picture.pixels.extent();
  const io::Validity validity = picture.validity.Resampled(flow.extent(), [&](int row, int x) {
    const auto nearest = [](float position, int size) {
      return std::clamp(static_cast<int>(std::lround(position)), 0, size - 1);
    };
    if (inside.Row(row)[x] == 0) return std::optional<Point>();
    return std::optional(
        Point{nearest(static_cast<float>(x) + flow.Row(row, 0)[x], source.width),
              nearest(static_cast<float>(row) + flow.Row(row, 1)[x], source.height)});
  });
  outputs.EmitPicture(v1::OUTPUT_KIND_WARPED, warped,
                      picture.alpha.empty() ? Image() : warp(picture.alpha, 0), validity);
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

double FlowOutputBytes(const Input& fixed, const Input& moving) {
  const int channels = moving.axes().channels;
  return fixed.PictureBytes() + moving.PictureBytes() +
         motion::Interpolator::Bytes(moving.extent(), channels) +
         Image::Bytes(fixed.extent(), std::max(channels + 1, 5));
}

}  // namespace gibbs::jobs

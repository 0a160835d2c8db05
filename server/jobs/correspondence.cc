#include "server/jobs/correspondence.h"

#include <algorithm>

#include "engine/core/arithmetic.h"
#include "engine/core/magnitude.h"
#include "engine/motion/interpolation.h"

namespace gibbs {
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

Shape WithChannels(const Axes& axes, int channels) {
  return {axes.extent.height, axes.extent.width, channels};
}

}  // namespace

OutputForm DisparityForm(const Axes& axes) {
  OutputForm form =
      OutputForm::Real(v1::OUTPUT_KIND_DISPARITY, axes.SpatialShape(), 2, SampleType::kFloat32);
  form.png = {axes.SpatialShape(), PackDisparity};
  return form;
}

OutputForm FlowForm(const Axes& axes) {
  OutputForm form =
      OutputForm::Real(v1::OUTPUT_KIND_FLOW, WithChannels(axes, 2), 2, SampleType::kFloat32);
  form.png = {WithChannels(axes, 3), PackFlow};
  return form;
}

OutputForm PictureForm(const Axes& axes) {
  return {v1::OUTPUT_KIND_PICTURE, WithChannels(axes, 3), 2,
          SampleType::kUint8,      SampleType::kUint8,    1};
}

OutputForm WarpedForm(v1::OutputKind kind, const Input& fixed, const Input& moving) {
  return OutputForm::Real(kind,
                          moving.info().shape.size() == 2
                              ? fixed.axes().SpatialShape()
                              : WithChannels(fixed.axes(), moving.axes().channels),
                          2, moving.info().type);
}

absl::Status EmitWarped(v1::OutputKind kind, const Input::Picture& picture, const Image& flow,
                        OutputSet& outputs) {
  if (!outputs.Wants(kind)) return absl::OkStatus();
  const auto warp = [&](const Image& image) {
    Image inside;
    Image warped = Interpolator(image).Warp(flow, &inside);
    ForEachRow(warped.extent(), warped.channels(), [&](int row) {
      for (int channel = 0; channel < warped.channels(); ++channel)
        std::transform(inside.Row(row), inside.Row(row) + warped.width(), warped.Row(row, channel),
                       warped.Row(row, channel), std::multiplies());
    });
    return warped;
  };
  return outputs.Emit(kind, warp(picture.pixels),
                      picture.alpha.empty() ? Image() : warp(picture.alpha));
}

double FlowOutputBytes(const Input& fixed, const Input& moving) {
  const int channels = moving.axes().channels;
  return fixed.PictureBytes() + moving.PictureBytes() +
         Interpolator::Bytes(moving.extent(), channels) +
         Image::Bytes(fixed.extent(), std::max(channels + 1, 5));
}

}  // namespace gibbs

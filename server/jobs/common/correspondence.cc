#include "server/jobs/common/correspondence.h"

#include <algorithm>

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

absl::StatusOr<View> ReadView(const Input& input) {
  GIBBS_ASSIGN_OR_RETURN(Input::Picture picture, input.ReadPicture());
  Image known = NoData(picture).Fill(picture.pixels);
  return View{std::move(picture), std::move(known)};
}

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
                          moving.info().shape.size() == 2
                              ? fixed.axes().SpatialShape()
                              : WithChannels(fixed.axes(), moving.axes().channels),
                          2, moving.info().type);
}

absl::Status EmitWarped(const View& picture, const Image& flow, OutputSet& outputs) {
  if (!outputs.Wants(v1::OUTPUT_KIND_WARPED)) return absl::OkStatus();
  const Image known =
      picture.known.empty() ? Image() : motion::Interpolator(picture.known).Warp(flow, nullptr);
  const auto warp = [&](const Image& image, double blank) {
    Image inside;
    Image warped = motion::Interpolator(image).Warp(flow, &inside);
    ForEachRow(warped.extent(), warped.channels(), [&](int row) {
      for (int channel = 0; channel < warped.channels(); ++channel) {
        for (int x = 0; x < warped.width(); ++x) {
          if (inside.Row(row)[x] == 0 || (!known.empty() && known.Row(row)[x] < 0.5F))
            warped.Row(row, channel)[x] = static_cast<float>(blank);
        }
      }
    });
    return warped;
  };
  return outputs.Emit(v1::OUTPUT_KIND_WARPED,
                      warp(picture.pixels, picture.metadata.meaning.no_data.value_or(0)),
                      picture.alpha.empty() ? Image() : warp(picture.alpha, 0));
}

double FlowOutputBytes(const Input& fixed, const Input& moving) {
  const int channels = moving.axes().channels;
  return fixed.PictureBytes() + moving.PictureBytes() + NoData::Bytes(fixed) +
         NoData::Bytes(moving) + motion::Interpolator::Bytes(moving.extent(), channels) +
         Image::Bytes(fixed.extent(), std::max(channels + 1, 5));
}

}  // namespace gibbs::jobs

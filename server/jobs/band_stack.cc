#include "server/jobs/band_stack.h"

namespace gibbs {
namespace {

constexpr int kMaxInputs = 4096;

void ClearTransparent(const Array& array, const Input& input, int first_row, Extent extent,
                      Labeling& mask) {
  if (mask.empty()) {
    mask = Labeling(extent, 1);
    for (int row = 0; row < mask.rows(); ++row) std::fill_n(mask.Row(row), mask.width(), 1);
  }
  Image alpha(input.extent(), 1);
  CopyToPlanes(array, input.axes(), input.channels(), 1, alpha);
  for (int row = 0; row < alpha.rows(); ++row) {
    for (int x = 0; x < alpha.width(); ++x) {
      if (alpha.Row(row)[x] == 0) mask.Row(first_row + row)[x] = 0;
    }
  }
}

}  // namespace

absl::StatusOr<BandStack> BandStack::Open(
    const std::string& field, const google::protobuf::RepeatedPtrField<v1::Image>& images,
    bool volume, Intake& intake) {
  GIBBS_REQUIRE(!images.empty() && images.size() <= kMaxInputs, field, ": there are ",
                images.size(), ", not 1 to ", kMaxInputs);
  BandStack stack;
  for (const v1::Image& image : images) {
    const bool is_picture = !IsArray(image);
    Intake::Form form = Intake::Pixels(volume ? 3 : 2);
    if (volume && images.size() > 1) {
      form.spatial_rank = [is_picture, whole = form.spatial_rank](const Shape& shape) {
        return is_picture || shape.size() == 2 ? 2 : whole(shape);
      };
    } else if (volume && is_picture) {
      return Invalid(field, "[0]: a volume is a 3-D array, or one file for each slice");
    }
    GIBBS_ASSIGN_OR_RETURN(
        Input input, intake.Open(absl::StrCat(field, "[", stack.inputs_.size(), "]"), image, form));
    if (stack.inputs_.empty()) {
      stack.axes_ = input.axes();
      stack.axes_.channels = 0;
      stack.slices_ = volume && input.axes().spatial_rank == 2;
    }
    GIBBS_RETURN_IF_ERROR(input.RequireExtent(stack.axes_, "the first"));
    if (stack.slices_ && stack.axes_.channels > 0 && input.channels() != stack.axes_.channels) {
      return input.Error("it has ", input.channels(), " channels but the first slice has ",
                         stack.axes_.channels);
    }
    stack.axes_.channels = input.channels() + (stack.slices_ ? 0 : stack.axes_.channels);
    stack.inputs_.push_back(std::move(input));
  }
  if (stack.slices_) {
    stack.axes_.spatial_rank = 3;
    stack.axes_.extent.depth = images.size();
    GIBBS_RETURN_IF_ERROR(intake.CountPixels(field, stack.axes_.SpatialShape()));
  }
  return stack;
}

absl::StatusOr<Image> BandStack::Read(Labeling& mask) const {
  Image image(axes_.extent, axes_.channels);
  int channel = 0;
  int row = 0;
  for (const Input& input : inputs_) {
    GIBBS_ASSIGN_OR_RETURN(const Array array, input.Decode());
    CopyToPlanes(array, input.axes(), 0, input.channels(), image, channel, row);
    if (input.info().has_alpha) ClearTransparent(array, input, row, axes_.extent, mask);
    slices_ ? row += axes_.extent.height : channel += input.channels();
  }
  return image;
}

}  // namespace gibbs

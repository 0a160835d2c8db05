#include "server/jobs/common/band_stack.h"

#include "engine/core/parallel.h"

namespace gibbs::jobs {
namespace {

constexpr int kMaxInputs = 4096;

// Clears `mask` where `absent(row, x)`, over an input that starts at `first_row`.
template <class Absent>
void Clear(Extent input, int first_row, Extent whole, Labeling& mask, Absent absent) {
  if (mask.empty()) {
    mask = Labeling(whole, 1);
    for (int row = 0; row < mask.rows(); ++row) std::fill_n(mask.Row(row), mask.width(), 1);
  }
  ForEachRow(input, 1, [&](int row) {
    for (int x = 0; x < input.width; ++x) {
      if (absent(row, x)) mask.Row(first_row + row)[x] = 0;
    }
  });
}

}  // namespace

absl::StatusOr<BandStack> BandStack::Open(
    const std::string& field, const google::protobuf::RepeatedPtrField<v1::Image>& images,
    bool volume, Intake& intake) {
  GIBBS_REQUIRE(!images.empty() && images.size() <= kMaxInputs, field, ": there are ",
                images.size(), ", not 1 to ", kMaxInputs);
  BandStack stack;
  for (const v1::Image& image : images) {
    Intake::Form form = Intake::ImageOrVolume(volume);
    if (volume && images.size() > 1) {
      form.spatial_rank = [whole = form.spatial_rank](const io::ArrayInfo& info) {
        return info.spatial_rank == 2 || info.shape.size() == 2 ? 2 : whole(info);
      };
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

absl::StatusOr<Image> BandStack::Read(Labeling& mask, io::Georeference& place) const {
  Image image(axes_.extent, axes_.channels);
  int channel = 0;
  int row = 0;
  for (const Input& input : inputs_) {
    GIBBS_ASSIGN_OR_RETURN(const io::Array array, input.Decode());
    io::CopyToPlanes(array, input.axes(), 0, input.channels(), image, channel, row);
    if (!place.is_located()) place = array.metadata.place;
    if (input.info().has_alpha) {
      Image alpha(input.extent(), 1);
      io::CopyToPlanes(array, input.axes(), input.channels(), 1, alpha);
      Clear(input.extent(), row, axes_.extent, mask,
            [&](int y, int x) { return alpha.Row(y)[x] == 0; });
    }
    const io::Meaning& meaning = array.metadata.meaning;
    for (int band = channel; meaning.no_data && band < channel + input.channels(); ++band) {
      Clear(input.extent(), row, axes_.extent, mask,
            [&](int y, int x) { return meaning.IsNoData(image.Row(row + y, band)[x]); });
    }
    slices_ ? row += axes_.extent.height : channel += input.channels();
  }
  return image;
}

}  // namespace gibbs::jobs

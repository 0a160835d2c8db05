#include "server/jobs/common/band_stack.h"

#include "engine/core/arithmetic.h"

namespace gibbs::jobs {
namespace {

constexpr int kMaxInputs = 4096;

// Clears `mask` where `valid`, which starts at `first_row`, is 0.
void Clear(const Planes<uint8_t>& valid, int first_row, Extent whole, Labeling& mask) {
  if (valid.empty()) return;
  if (mask.empty()) {
    mask = Labeling(whole, 1);
    for (int row = 0; row < mask.rows(); ++row) std::fill_n(mask.Row(row), mask.width(), 1);
  }
  ForEachRow(valid.extent(), 1, [&](int row) {
    for (int x = 0; x < valid.width(); ++x) {
      if (valid.Row(row)[x] == 0) mask.Row(first_row + row)[x] = 0;
    }
  });
}

}  // namespace

absl::StatusOr<BandStack> BandStack::Open(
    const std::string& field, const google::protobuf::RepeatedPtrField<v1::Image>& images,
    bool volume, Intake& intake, io::Content content) {
  GIBBS_REQUIRE(!images.empty() && images.size() <= kMaxInputs, field, ": there are ",
                images.size(), ", not 1 to ", kMaxInputs);
  BandStack stack;
  for (const v1::Image& image : images) {
    Intake::Form form = Intake::Main(Intake::ImageOrVolume(volume), Intake::Time::kChannels);
    form.content = content;
    if (volume && images.size() > 1) {
      form.spatial_rank = [whole = form.spatial_rank](const io::Shape& shape, int named) {
        return named == 2 || shape.size() == 2 ? 2 : whole(shape, named);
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
    if (!stack.slices_) GIBBS_RETURN_IF_ERROR(intake.CheckPlace(input));
    if (stack.slices_ && stack.axes_.channels > 0 && input.channels() != stack.axes_.channels) {
      return input.Error("it has ", input.channels(), " channels but the first slice has ",
                         stack.axes_.channels);
    }
    stack.axes_.channels = input.channels() + (stack.slices_ ? 0 : stack.axes_.channels);
    stack.inputs_.push_back(std::move(input));
  }
  if (stack.slices_) {
    stack.axes_.spatial_rank = 3;
    stack.axes_.order = absl::StrCat("Z", stack.axes_.order);
    stack.axes_.extent.depth = images.size();
    GIBBS_RETURN_IF_ERROR(intake.CountPixels(field, stack.axes_.SpatialShape()));
  }
  return stack;
}

Spacing BandStack::spacing() const {
  return slices_ ? inputs_[0].geometry().voxel.InColumns() : inputs_[0].spacing();
}

double BandStack::Bytes() const {
  const double piece =
      inputs_.size() == 1 ? 0 : std::ranges::max(inputs_, {}, &Input::PictureBytes).PictureBytes();
  return piece + Image::Bytes(axes_.extent, axes_.channels + 1) + Labeling::Bytes(axes_.extent, 1);
}

absl::StatusOr<Image> BandStack::Read(std::optional<double> no_data, Labeling& mask,
                                      JobRun& state) const {
  Image image = inputs_.size() > 1 ? Image(axes_.extent, axes_.channels) : Image();
  int first_channel = 0;
  int first_row = 0;
  bool located = false;
  for (const Input& input : inputs_) {
    GIBBS_ASSIGN_OR_RETURN(io::Picture picture, state.Read(input, no_data));
    const io::Geometry& geometry = picture.metadata.geometry;
    if (&input == inputs_.data() || (!located && geometry.ground.is_located()))
      state.outputs().Inherit({.geometry = geometry}, picture.validity);
    located = located || geometry.ground.is_located();
    Clear(picture.validity.Mask(), first_row, axes_.extent, mask);
    if (inputs_.size() == 1) return std::move(picture.pixels);
    ForEachRow(input.extent(), input.channels(), [&](int row) {
      for (int channel = 0; channel < input.channels(); ++channel)
        std::copy_n(picture.pixels.Row(row, channel), image.width(),
                    image.Row(first_row + row, first_channel + channel));
    });
    slices_ ? first_row += axes_.extent.height : first_channel += input.channels();
  }
  return image;
}

absl::StatusOr<BandSource> BandStack::ReadInParts(std::optional<double> no_data,
                                                  JobRun& state) const {
  if (slices_) return BandSource();
  std::vector<Input::Parts> files;
  for (const Input& input : inputs_) {
    GIBBS_ASSIGN_OR_RETURN(files.emplace_back(), input.ReadInParts(no_data));
    if (!files.back().KnowsInvalidSamples()) return BandSource();
  }
  const auto located = std::ranges::find_if(
      files, [](const Input::Parts& file) { return file.metadata().geometry.ground.is_located(); });
  state.outputs().Inherit(
      {.geometry = (located != files.end() ? *located : files[0]).metadata().geometry});
  const auto read = [files = std::move(files), bands = axes_.channels](Cuboid box, Labeling& mask) {
    Image image = files.size() > 1 ? Image(box.size, bands) : Image();
    for (int first_channel = 0; const Input::Parts& file : files) {
      io::Picture picture = file.Read(box);
      picture.Conceal();
      Clear(picture.validity.Mask(), 0, box.size, mask);
      if (files.size() == 1) return std::move(picture.pixels);
      for (int channel = 0; channel < picture.pixels.channels(); ++channel)
        BlendChannel(picture.pixels, channel, {}, image, first_channel++);
    }
    return image;
  };
  return BandSource{axes_.extent, axes_.channels, read};
}

double BandStack::DecoderBytes() const {
  double bytes = 0;
  for (const Input& input : inputs_) bytes += input.info().decoder_bytes;
  return bytes;
}

}  // namespace gibbs::jobs

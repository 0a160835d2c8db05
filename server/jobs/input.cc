#include "server/jobs/input.h"

#include <array>
#include <cmath>

#include "engine/core/parallel.h"

#include "server/codecs/npy.h"

namespace gibbs {
namespace {

constexpr int kMaxChannels = kMaxLabels;

}  // namespace

bool IsArray(const v1::Image& image) {
  return image.has_layout() || image.data().starts_with(kNpySignature);
}

absl::StatusOr<ArrayInfo> ProbeLayout(const v1::ArrayLayout& layout, int64_t bytes) {
  GIBBS_REQUIRE(layout.type() != v1::SAMPLE_TYPE_UNSPECIFIED, "layout.type is not set");
  GIBBS_REQUIRE(layout.shape_size() >= 1 && layout.shape_size() <= 4, "layout.shape has ",
                layout.shape_size(), " sizes, not 1 to 4");
  const ArrayInfo info{static_cast<SampleType>(layout.type()),
                       {layout.shape().begin(), layout.shape().end()}};
  GIBBS_REQUIRE(std::ranges::min(info.shape) >= 1, "the array is empty: ", ShapeText(info.shape));
  GIBBS_REQUIRE(info.Bytes() == static_cast<double>(bytes), ShapeText(info.shape), " samples of ",
                SampleTypeName(info.type), " do not make the ", bytes, " bytes given");
  return info;
}

absl::Status Input::RequireExtent(const Axes& other, absl::string_view name) const {
  if (extent() == other.extent) return absl::OkStatus();
  return Error("it is ", ShapeText(axes_.SpatialShape()), " but ", name, " is ",
               ShapeText(other.SpatialShape()));
}

absl::Status Input::RequireLike(const Input& other, absl::string_view name) const {
  GIBBS_RETURN_IF_ERROR(RequireExtent(other.axes(), name));
  if (channels() != other.channels())
    return Error("it has ", channels(), " channels but ", name, " has ", other.channels());
  if (info_.type == other.info_.type || (IsFloat(info_.type) && IsFloat(other.info_.type)))
    return absl::OkStatus();
  return Error("its samples are ", SampleTypeName(info_.type), " but those of ", name, " are ",
               SampleTypeName(other.info_.type));
}

absl::StatusOr<Array> Input::Decode() const {
  if (image_->has_layout()) return Array::View(info_, image_->data().data());
  return Prefixed(field_ + ": ", DecodeFile(image_->data(), content_));
}

absl::StatusOr<Input::Picture> Input::ReadPicture() const {
  GIBBS_ASSIGN_OR_RETURN(const Array array, Decode());
  Picture picture{Image(extent(), channels())};
  CopyToPlanes(array, axes_, 0, channels(), picture.pixels);
  if (info_.has_alpha) {
    picture.alpha = Image(extent(), 1);
    CopyToPlanes(array, axes_, channels(), 1, picture.alpha);
  }
  return picture;
}

absl::StatusOr<Costs> Input::ReadCosts() const {
  GIBBS_ASSIGN_OR_RETURN(const Array array, Decode());
  if (Image narrow(extent(), axes_.channels);
      CopyToPlanes(array, axes_, 0, axes_.channels, narrow)) {
    return Costs(std::move(narrow));
  }
  Planes<double> wide(extent(), axes_.channels);
  if (!CopyToPlanes(array, axes_, 0, axes_.channels, wide)) {
    return Error("an integer beyond 2^53 would be rounded; to forbid a label, use a float +inf");
  }
  return Costs(std::move(wide));
}

absl::StatusOr<std::vector<double>> Input::ReadMatrix() const {
  GIBBS_ASSIGN_OR_RETURN(const Costs costs, ReadCosts());
  std::vector<double> values;
  values.reserve(static_cast<size_t>(info_.SampleCount()));
  for (int row = 0; row < extent().rows(); ++row) {
    ThrowIfCancelled();
    for (int x = 0; x < extent().width; ++x) {
      for (int channel = 0; channel < axes_.channels; ++channel)
        values.push_back(costs.At(row, channel, x));
    }
  }
  return values;
}

absl::StatusOr<Labeling> Input::ReadLabels(int greatest) const {
  GIBBS_ASSIGN_OR_RETURN(const Costs values, ReadCosts());
  Labeling labels(extent(), 1);
  for (int row = 0; row < labels.rows(); ++row) {
    ThrowIfCancelled();
    for (int x = 0; x < labels.width(); ++x) {
      const double value = values.At(row, 0, x);
      if (!(value >= 0 && value <= greatest && value == static_cast<int>(value))) {
        return Error(PixelName(extent(), row, x), " is ", value, ", not a whole number from 0 to ",
                     greatest);
      }
      for (int channel = 1; channel < channels(); ++channel) {
        if (values.At(row, channel, x) == value) continue;
        return Error(PixelName(extent(), row, x), " is in colour; use grey levels or a palette");
      }
      const bool transparent = info_.has_alpha && values.At(row, channels(), x) == 0;
      labels.Row(row)[x] = transparent ? 0 : static_cast<Label>(value);
    }
  }
  return labels;
}

absl::StatusOr<Labeling> Input::ReadMask() const {
  GIBBS_ASSIGN_OR_RETURN(const Picture picture, ReadPicture());
  Labeling mask(extent(), 1);
  ForEachRow(extent(), channels(), [&](int row) {
    for (int channel = 0; channel < channels(); ++channel) {
      for (int x = 0; x < mask.width(); ++x) {
        const bool visible = picture.alpha.empty() || picture.alpha.Row(row)[x] > 0;
        if (visible && std::abs(picture.pixels.Row(row, channel)[x]) > 0) mask.Row(row)[x] = 1;
      }
    }
  });
  return mask;
}

Intake::Form Intake::Pixels(int spatial_rank, Content content) {
  constexpr std::array kDescriptions = {"one value a node", "rows x columns [x channels]",
                                        "slices x rows x columns [x channels]"};
  return {content, kDescriptions.at(spatial_rank - 1), [spatial_rank](const Shape& shape) {
            const auto extra = std::ssize(shape) - spatial_rank;
            return extra == 0 || extra == 1 ? std::optional(spatial_rank) : std::nullopt;
          }};
}

Intake::Form Intake::Matrix() {
  return {Content::kMatrix, "a matrix",
          [](const Shape& shape) { return shape.size() == 2 ? std::optional(2) : std::nullopt; }};
}

absl::Status Intake::CountPixels(const std::string& field, const Shape& shape) {
  const double pixels = ArrayInfo{.shape = shape}.SampleCount();
  if (pixels > static_cast<double>(max_pixels_)) {
    return Exhausted(field, ": it is ", ShapeText(shape), ", but max_pixels is ", max_pixels_);
  }
  pixels_ = std::max(pixels_, static_cast<int64_t>(pixels));
  return absl::OkStatus();
}

absl::StatusOr<Input> Intake::Open(std::string field, const v1::Image& image, const Form& form) {
  Input input;
  input.field_ = std::move(field);
  input.image_ = &image;
  input.content_ = form.content;
  if (&image == &v1::Image::default_instance()) return input.Error("it is required");
  GIBBS_ASSIGN_OR_RETURN(
      input.info_,
      Prefixed(input.field_ + ": ", image.has_layout()
                                        ? ProbeLayout(image.layout(), std::ssize(image.data()))
                                        : ProbeFile(image.data(), form.content)));
  const Shape& shape = input.info_.shape;
  const std::optional<int> rank = form.spatial_rank(shape);
  if (!rank) {
    return input.Error("expected ", form.description, ", but it has ", shape.size(), " axes",
                       shape.size() <= 8 ? ": " + ShapeText(shape) : "");
  }
  const int64_t channels = std::ssize(shape) > *rank ? shape.back() : 1;
  GIBBS_RETURN_IF_ERROR(CountPixels(input.field_, {shape.begin(), shape.begin() + *rank}));
  if (channels > kMaxChannels) {
    return Exhausted(input.field_, ": it has ", channels, " channels or labels, but max_labels is ",
                     kMaxChannels);
  }
  input.axes_ = Axes(shape, *rank);
  decoder_bytes_ += input.info_.decoder_bytes;
  return input;
}

absl::StatusOr<Input> Intake::OpenImageOrVolume(std::string field, const v1::Image& image,
                                                bool volume) {
  GIBBS_REQUIRE(!volume || IsArray(image), field,
                ": a volume is an array of slices x rows x columns, such as NPY");
  return Open(std::move(field), image, Pixels(volume ? 3 : 2));
}

absl::StatusOr<std::optional<Input>> Intake::OpenIfSet(std::string field, const v1::Image& image,
                                                       const Form& form) {
  if (&image == &v1::Image::default_instance()) return std::nullopt;
  return Open(std::move(field), image, form);
}

absl::StatusOr<std::optional<Input>> Intake::OpenLabels(std::string field, const v1::Image& image,
                                                        const Axes& axes, Content content) {
  GIBBS_ASSIGN_OR_RETURN(std::optional<Input> input,
                         OpenIfSet(std::move(field), image, Pixels(axes.spatial_rank, content)));
  if (input) GIBBS_RETURN_IF_ERROR(input->RequireExtent(axes, "what it belongs to"));
  return input;
}

}  // namespace gibbs

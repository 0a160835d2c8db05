#include "server/jobs/common/input.h"

#include <array>
#include <cmath>

#include "engine/core/magnitude.h"
#include "engine/core/parallel.h"

namespace gibbs::jobs {
namespace {

constexpr int kMaxChannels = kMaxLabels;

// An array's type does not tell it: colours from 0 to 255 come as int64 and as floats too.
float WhiteOf(const Image& marks) {
  const float greatest = RangeOf(marks).greatest;
  return greatest <= 1 ? 1 : greatest <= 255 ? 255 : 65535;
}

}  // namespace

absl::StatusOr<io::ArrayInfo> ProbeLayout(const v1::ArrayLayout& layout, int64_t bytes) {
  GIBBS_REQUIRE(layout.type() != v1::SAMPLE_TYPE_UNSPECIFIED, "layout.type is not set");
  GIBBS_REQUIRE(layout.shape_size() >= 1 && layout.shape_size() <= 4, "layout.shape has ",
                layout.shape_size(), " sizes, not 1 to 4");
  const io::ArrayInfo info{static_cast<io::SampleType>(layout.type()),
                           {layout.shape().begin(), layout.shape().end()}};
  GIBBS_REQUIRE(std::ranges::min(info.shape) >= 1,
                "the array is empty: ", io::ShapeText(info.shape));
  GIBBS_REQUIRE(info.Bytes() == static_cast<double>(bytes), io::ShapeText(info.shape),
                " samples of ", io::SampleTypeName(info.type), " do not make the ", bytes,
                " bytes given");
  return info;
}

absl::Status Input::RequireExtent(const io::Axes& other, absl::string_view name) const {
  if (extent() == other.extent) return absl::OkStatus();
  return Error("it is ", io::ShapeText(axes_.SpatialShape()), " but ", name, " is ",
               io::ShapeText(other.SpatialShape()));
}

absl::Status Input::RequireLike(const Input& other, absl::string_view name) const {
  GIBBS_RETURN_IF_ERROR(RequireExtent(other.axes(), name));
  if (channels() != other.channels())
    return Error("it has ", channels(), " channels but ", name, " has ", other.channels());
  if (info_.type == other.info_.type || (io::IsFloat(info_.type) && io::IsFloat(other.info_.type)))
    return absl::OkStatus();
  return Error("its samples are ", io::SampleTypeName(info_.type), " but those of ", name, " are ",
               io::SampleTypeName(other.info_.type));
}

absl::StatusOr<io::Array> Input::Decode() const {
  if (image_->has_layout()) return io::Array::View(info_, image_->data().data());
  return Prefixed(field_ + ": ", io::DecodeFile(image_->data(), content_));
}

absl::StatusOr<Input::Picture> Input::ReadPicture() const {
  GIBBS_ASSIGN_OR_RETURN(io::Array array, Decode());
  Picture picture{Image(extent(), channels()), {}, std::move(array.metadata)};
  io::CopyToPlanes(array, axes_, 0, channels(), picture.pixels);
  if (info_.has_alpha) {
    picture.alpha = Image(extent(), 1);
    io::CopyToPlanes(array, axes_, channels(), 1, picture.alpha);
  }
  return picture;
}

absl::StatusOr<Costs> Input::ReadCosts(io::Metadata* metadata) const {
  GIBBS_ASSIGN_OR_RETURN(io::Array array, Decode());
  if (metadata != nullptr) *metadata = std::move(array.metadata);
  if (Image narrow(extent(), axes_.channels);
      io::CopyToPlanes(array, axes_, 0, axes_.channels, narrow)) {
    return Costs(std::move(narrow));
  }
  Planes<double> wide(extent(), axes_.channels);
  if (!io::CopyToPlanes(array, axes_, 0, axes_.channels, wide)) {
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

absl::StatusOr<Input::Picture> Input::ReadMarks() const {
  GIBBS_ASSIGN_OR_RETURN(Picture marks, ReadPicture());
  const io::Meaning& meaning = marks.metadata.meaning;
  ForEachRow(extent(), channels(), [&](int row) {
    for (int channel = 0; channel < channels(); ++channel) {
      float* values = marks.pixels.Row(row, channel);
      for (int x = 0; x < extent().width; ++x) {
        if (meaning.IsNoData(values[x]) || (info_.has_alpha && marks.alpha.Row(row)[x] == 0))
          values[x] = 0;
      }
    }
  });
  return marks;
}

absl::StatusOr<io::Painting> Input::ReadColours(const Picture& marks) const {
  return Prefixed(field_ + ": ", io::ReadPaint(marks.pixels, marks.alpha, WhiteOf(marks.pixels)));
}

absl::StatusOr<io::Painting> Input::ReadPainting(int greatest) const {
  if (info_.lossy) return Error("lossy compression has changed its labels; save it as PNG");
  GIBBS_ASSIGN_OR_RETURN(const Picture marks, ReadMarks());
  if (io::IsColoured(marks.pixels)) return ReadColours(marks);
  Labeling labels(extent(), 1);
  for (int row = 0; row < labels.rows(); ++row) {
    ThrowIfCancelled();
    for (int x = 0; x < labels.width(); ++x) {
      const double value = marks.pixels.Row(row)[x];
      if (!(value >= 0 && value <= greatest && value == static_cast<int>(value))) {
        return Error(PixelName(extent(), row, x), " is ", value, ", not a whole number from 0 to ",
                     greatest);
      }
      for (int channel = 1; channel < channels(); ++channel) {
        if (marks.pixels.Row(row, channel)[x] != value)
          return Error("its ", channels(), " channels differ at ", PixelName(extent(), row, x));
      }
      labels.Row(row)[x] = static_cast<Label>(value);
    }
  }
  return io::Painting{std::move(labels)};
}

absl::StatusOr<Labeling> Input::ReadLabels(int greatest) const {
  GIBBS_ASSIGN_OR_RETURN(io::Painting painting, ReadPainting(greatest));
  if (!painting.colours.empty()) return Error("it is in colour; use grey levels or a palette");
  return std::move(painting.labels);
}

absl::StatusOr<Labeling> Input::ReadMask() const {
  GIBBS_ASSIGN_OR_RETURN(const Picture marks, ReadMarks());
  // Where nothing is black or transparent, white is the canvas. Lossy compression blurs both.
  const float noise = info_.lossy ? 96 : 0;
  const float white = WhiteOf(marks.pixels) - noise;
  enum : Label { kPainted = 1, kWhite };
  Labeling mask(extent(), 1);
  const auto blank = SumOverRows(extent(), channels(), int64_t{0}, [&](int row, int64_t& count) {
    for (int x = 0; x < mask.width(); ++x) {
      float least = white;
      float greatest = 0;
      for (int channel = 0; channel < channels(); ++channel) {
        least = std::min(least, marks.pixels.Row(row, channel)[x]);
        greatest = std::max(greatest, std::abs(marks.pixels.Row(row, channel)[x]));
      }
      mask.Row(row)[x] = greatest <= noise ? 0 : least == white ? kWhite : kPainted;
      count += greatest <= noise ? 1 : 0;
    }
  });
  const Label for_white = blank == 0 && io::IsColoured(marks.pixels) ? 0 : 1;
  ForEachRow(extent(), 1, [&](int row) {
    std::replace(mask.Row(row), mask.Row(row) + mask.width(), Label{kWhite}, for_white);
  });
  return mask;
}

Intake::Form Intake::Pixels(int spatial_rank, io::Content content) {
  constexpr std::array kDescriptions = {"one value a node", "rows x columns [x channels]",
                                        "slices x rows x columns [x channels]"};
  return {content, kDescriptions.at(spatial_rank - 1), [spatial_rank](const io::ArrayInfo& info) {
            const auto extra = std::ssize(info.shape) - spatial_rank;
            return extra == 0 || extra == 1 ? std::optional(spatial_rank) : std::nullopt;
          }};
}

Intake::Form Intake::Matrix() {
  return {io::Content::kMatrix, "a matrix", [](const io::ArrayInfo& info) {
            return info.shape.size() == 2 ? std::optional(2) : std::nullopt;
          }};
}

Intake::Form Intake::ImageOrVolume(bool volume) {
  Form form = Pixels(volume ? 3 : 2);
  form.spatial_rank = [otherwise = form.spatial_rank](const io::ArrayInfo& info) {
    return info.spatial_rank == 3 ? 3 : otherwise(info);
  };
  return form;
}

absl::Status Intake::CountPixels(const std::string& field, const io::Shape& shape) {
  const double pixels = io::ArrayInfo{.shape = shape}.SampleCount();
  if (pixels > static_cast<double>(max_pixels_)) {
    return Exhausted(field, ": it is ", io::ShapeText(shape), ", but max_pixels is ", max_pixels_);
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
                                        : io::ProbeFile(image.data(), form.content)));
  const io::Shape& shape = input.info_.shape;
  const std::optional<int> rank = form.spatial_rank(input.info_);
  if (input.info_.spatial_rank == 3 && rank != 3)
    return input.Error("its ", shape[0], " pages are a volume, but it must be ", form.description);
  if (input.info_.spatial_rank == 2 &&
      form.spatial_rank({.shape = {1, 1, 1}, .spatial_rank = 2}) == 3)
    return input.Error("it is one picture, but a volume is a TIFF of several pages or an array");
  if (!rank) {
    return input.Error("expected ", form.description, ", but it has ", shape.size(), " axes",
                       shape.size() <= 8 ? ": " + io::ShapeText(shape) : "");
  }
  const int64_t channels = std::ssize(shape) > *rank ? shape.back() : 1;
  GIBBS_RETURN_IF_ERROR(CountPixels(input.field_, {shape.begin(), shape.begin() + *rank}));
  if (channels > kMaxChannels) {
    return Exhausted(input.field_, ": it has ", channels, " channels or labels, but max_labels is ",
                     kMaxChannels);
  }
  input.axes_ = io::Axes(shape, *rank);
  decoder_bytes_ += input.info_.decoder_bytes;
  return input;
}

absl::StatusOr<std::optional<Input>> Intake::OpenIfSet(std::string field, const v1::Image& image,
                                                       const Form& form) {
  if (&image == &v1::Image::default_instance()) return std::nullopt;
  return Open(std::move(field), image, form);
}

absl::StatusOr<std::optional<Input>> Intake::OpenLabels(std::string field, const v1::Image& image,
                                                        const io::Axes& axes, io::Content content) {
  GIBBS_ASSIGN_OR_RETURN(std::optional<Input> input,
                         OpenIfSet(std::move(field), image, Pixels(axes.spatial_rank, content)));
  if (input) GIBBS_RETURN_IF_ERROR(input->RequireExtent(axes, "what it belongs to"));
  return input;
}

}  // namespace gibbs::jobs

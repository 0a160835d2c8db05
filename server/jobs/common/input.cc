#include "server/jobs/common/input.h"

#include <algorithm>
#include <cmath>

#include "engine/core/cancellation.h"
#include "engine/io/conversion.h"

namespace gibbs::jobs {

absl::StatusOr<io::ArrayInfo> ProbeLayout(const v1::ArrayLayout& layout, int64_t bytes) {
  GIBBS_REQUIRE(layout.type() != v1::SAMPLE_TYPE_UNSPECIFIED, "layout.type is not set");
  GIBBS_REQUIRE(layout.shape_size() >= 1 && layout.shape_size() <= 5, "layout.shape has ",
                layout.shape_size(), " sizes, not 1 to 5");
  io::ArrayInfo info{static_cast<io::SampleType>(layout.type()),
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

Spacing Input::spacing() const {
  const Spacing spacing = geometry_.voxel.InColumns();
  return {spacing.y, extent().depth > 1 ? spacing.z : 1};
}

void Input::TurnColumnIntoRow() {
  std::swap(axes_.extent.width, axes_.extent.height);
  std::swap(axes_.order[axes_.order.find('X')], axes_.order[axes_.order.find('Y')]);
}

absl::StatusOr<std::shared_ptr<const io::Array>> Input::Decode() const {
  if (decoded_ && *decoded_) return *decoded_;
  GIBBS_ASSIGN_OR_RETURN(io::Array array,
                         image_->has_layout()
                             ? io::Array::View(info_, image_->data().data())
                             : Prefixed(field_ + ": ", io::DecodeFile(image_->data(), options_)));
  array.metadata.geometry.voxel = geometry_.voxel;
  auto shared = std::make_shared<const io::Array>(std::move(array));
  if (decoded_) *decoded_ = shared;
  return shared;
}

io::Axes Input::CurrentAxes() const {
  io::Axes axes = axes_;
  if (time_) axes.time = *time_;
  return axes;
}

absl::StatusOr<Input::Parts> Input::ReadInParts(std::optional<double> no_data) const {
  Parts parts;
  GIBBS_ASSIGN_OR_RETURN(parts.array_, Decode());
  parts.axes_ = CurrentAxes();
  const std::optional<long double> own = parts.metadata().photometric.no_data;
  // NaN counts as no data beside any other value.
  parts.no_data_ =
      no_data && (!own || std::isnan(*own)) ? std::optional<long double>(no_data) : own;
  return parts;
}

absl::StatusOr<io::Picture> Input::ReadPicture(std::optional<double> no_data) const {
  GIBBS_ASSIGN_OR_RETURN(const Parts parts, ReadInParts(no_data));
  return io::ToPicture(*parts.array_, parts.axes_, parts.no_data_);
}

absl::StatusOr<io::Picture> Input::ReadSamples() const {
  GIBBS_ASSIGN_OR_RETURN(const std::shared_ptr<const io::Array> array, Decode());
  return io::ToPicture(*array, CurrentAxes(), std::nullopt);
}

absl::StatusOr<Costs> Input::ReadCosts() const {
  GIBBS_ASSIGN_OR_RETURN(const std::shared_ptr<const io::Array> array, Decode());
  const io::Axes axes = CurrentAxes();
  if (Image narrow(extent(), axes.channels);
      io::CopyToPlanes(*array, axes, 0, axes.channels, narrow))
    return Costs(std::move(narrow));
  Planes<double> wide(extent(), axes.channels);
  if (!io::CopyToPlanes(*array, axes, 0, axes.channels, wide))
    return Error("an integer beyond 2^53 would be rounded; to forbid a label, use a float +inf");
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

absl::StatusOr<io::Painting> Input::ReadPainting(int greatest) const {
  if (info_.lossy) return Error("lossy compression has changed its labels; save it as PNG");
  GIBBS_ASSIGN_OR_RETURN(io::Picture marks, ReadPicture());
  return Prefixed(field_ + ": ", io::ToPainting(std::move(marks), greatest));
}

absl::StatusOr<Labeling> Input::ReadLabels(int greatest) const {
  GIBBS_ASSIGN_OR_RETURN(io::Painting painting, ReadPainting(greatest));
  if (!painting.colours.empty()) return Error("it is in colour; use grey levels or a palette");
  return std::move(painting.labels);
}

absl::StatusOr<Labeling> Input::ReadMask() const {
  GIBBS_ASSIGN_OR_RETURN(io::Picture marks, ReadPicture());
  return io::ToMask(std::move(marks), info_.lossy);
}

}  // namespace gibbs::jobs

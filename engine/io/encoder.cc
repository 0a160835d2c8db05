#include "engine/io/encoder.h"

#include <absl/strings/str_join.h>

#include "engine/core/large_string.h"
#include "engine/core/parallel.h"
#include "engine/io/conversion.h"

namespace gibbs::io {
namespace {

// These have no other way to mark pixels.
bool MasksByAlpha(Format format) { return format == Format::kPng || format == Format::kWebp; }

Image AlphaFrom(const Planes<uint8_t>& mask, SampleType type) {
  const float opaque = type == SampleType::kUint8 ? UINT8_MAX : UINT16_MAX;
  Image alpha(mask.extent(), 1);
  ForEachRow(mask.extent(), 1, [&](int row) {
    for (int x = 0; x < mask.width(); ++x) alpha.Row(row)[x] = mask.Row(row)[x] != 0 ? opaque : 0;
  });
  return alpha;
}

}  // namespace

absl::Status CheckWritable(Format format, const ArrayInfo& info) {
  const FileFormat& row = Describe(format);
  const Axes axes(info);
  GIBBS_REQUIRE(row.write != nullptr, row.name, " cannot be written from an array; use NPY");
  GIBBS_REQUIRE(axes.spatial_rank > 1 || row.samples == FileFormat::Samples::kOnRequest, row.name,
                " holds images, not a list of nodes; use NPY");
  GIBBS_REQUIRE(
      row.channels.empty() ||
          (axes.spatial_rank == 2 && axes.time_points == 1 && axes.channels <= 4 &&
           row.channels.find(static_cast<char>('0' + axes.channels)) != std::string_view::npos),
      row.name, " holds one image with a channel count of ",
      absl::StrJoin(row.channels, " or ", [](std::string* text, char count) { *text += count; }),
      ", not ", ShapeText(info.shape), "; use NPY or TIFF");
  const bool words = row.samples == FileFormat::Samples::kBytesOrWords;
  GIBBS_REQUIRE(!row.holds_only_integers() || info.type == SampleType::kUint8 ||
                    (words && info.type == SampleType::kUint16),
                row.name, " holds uint8", words ? " or uint16" : "", " samples, but these are ",
                SampleTypeName(info.type), "; use NPY or TIFF");
  GIBBS_REQUIRE(std::max(axes.extent.width, axes.extent.height) <= row.max_side, row.name,
                " holds up to ", row.max_side, " pixels a side; use PNG or TIFF");
  return absl::OkStatus();
}

Encoder::Encoder(Format format, Raster raster, double gain)
    : format_(format), raster_(std::move(raster)), gain_(gain) {
  Photometric& photometric = raster_.metadata.photometric;
  if (photometric.no_data) photometric.no_data = StoredAs(raster_.info.type, *photometric.no_data);
  if (format != Format::kPgm && format != Format::kPpm) photometric.white.reset();
  ReserveLarge(raster_.samples, static_cast<size_t>(raster_.info.Bytes()) + kHeaderRoom);
}

double Encoder::Bytes(Format format, const ArrayInfo& info) {
  // A PNG has a filter byte for each row, and a TIFF tags for each page. Axes may be put in order.
  const Axes axes(info);
  const double pages = format == Format::kTiff ? static_cast<double>(axes.extent.depth) *
                                                     axes.time_points * axes.channels
                                               : 0;
  return Describe(format).writing_bytes * (info.Bytes() + axes.extent.height) + 2048 * pages;
}

template <class T>
void Encoder::Append(const Planes<T>& planes, const Planes<T>& alpha) {
  ArrayInfo& info = raster_.info;
  if constexpr (std::is_same_v<T, float>) {
    if (alpha.empty() && !raster_.mask.empty() && MasksByAlpha(format_) &&
        raster_.role == Raster::Role::kPicture && planes.channels() % 2 == 1) {
      info.shape = {planes.rows(), planes.width(), planes.channels() + 1};
      info.axes = "YXC";
      return Append(planes, AlphaFrom(raster_.mask, info.type));
    }
  }
  info.has_alpha = !alpha.empty();
  const Photometric& photometric = raster_.metadata.photometric;
  clipped_ += AppendSamples(planes, alpha, info.type,
                            {gain_, photometric.no_data, photometric.white}, raster_.samples);
}

template void Encoder::Append(const Image&, const Image&);
template void Encoder::Append(const Labeling&, const Labeling&);

absl::StatusOr<std::string> Encoder::Finish() && {
  const FileFormat& row = Describe(format_);
  return CatchCodecError(row.name, [&] { return row.write(std::move(raster_)); });
}

absl::StatusOr<std::string> EncodeBytes(Format format, const Image& picture) {
  const ArrayInfo info{.shape = {picture.rows(), picture.width(), picture.channels()},
                       .axes = "YXC"};
  GIBBS_RETURN_IF_ERROR(CheckWritable(format, info));
  Encoder encoder(format, {info});
  encoder.Append(picture);
  return std::move(encoder).Finish();
}

}  // namespace gibbs::io

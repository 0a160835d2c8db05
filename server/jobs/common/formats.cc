#include "server/jobs/common/formats.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>

#include "engine/core/parallel.h"
#include "engine/io/formats/flo.h"
#include "engine/io/formats/jpeg.h"
#include "engine/io/formats/netpbm.h"
#include "engine/io/formats/npy.h"
#include "engine/io/formats/png.h"
#include "engine/io/formats/tiff.h"
#include "proto/fields.h"

namespace gibbs::jobs {
namespace {

std::string NameOf(v1::Format format) { return absl::AsciiStrToUpper(api::ShortName(format)); }

// For formats that hold one flat picture.
absl::Status CheckChannels(v1::Format format, const io::ArrayInfo& info) {
  const char* const counts = format == v1::FORMAT_PNG   ? "1, 2, 3 or 4"
                             : format == v1::FORMAT_PGM ? "1"
                             : format == v1::FORMAT_PPM ? "3"
                                                        : "1 or 3";
  const int channels = io::Axes(info.shape, info.spatial_rank).channels;
  GIBBS_REQUIRE(
      info.spatial_rank == 2 && channels <= 4 && absl::StrContains(counts, absl::StrCat(channels)),
      NameOf(format), " holds one image with a channel count of ", counts, ", not ",
      io::ShapeText(info.shape), "; use NPY", info.spatial_rank > 1 ? " or TIFF" : "");
  return absl::OkStatus();
}

absl::StatusOr<io::ArrayInfo> ChooseIntegers(v1::Format format, const OutputForm& form) {
  const io::ArrayInfo info{.type = form.png ? io::SampleType::kUint16 : form.stored,
                           .shape = form.png ? form.png->shape : form.shape,
                           .spatial_rank = form.spatial_rank};
  GIBBS_RETURN_IF_ERROR(CheckChannels(format, info));
  const bool jpeg = format == v1::FORMAT_JPEG;
  GIBBS_REQUIRE(!jpeg || ShowsInput(form.kind) || form.kind == v1::OUTPUT_KIND_OVERLAY ||
                    form.kind == v1::OUTPUT_KIND_PICTURE,
                "JPEG would change the values of the ", api::ShortName(form.kind),
                "; use PNG, TIFF or NPY");
  GIBBS_REQUIRE(
      info.type == io::SampleType::kUint8 || (info.type == io::SampleType::kUint16 && !jpeg),
      NameOf(format), " holds uint8", jpeg ? "" : " or uint16", " samples, but these are ",
      io::SampleTypeName(info.type), "; use NPY or TIFF");
  GIBBS_REQUIRE(!jpeg || std::ranges::max(info.shape) <= 65500,
                "JPEG holds up to 65500 pixels a side; use PNG or TIFF");
  return info;
}

}  // namespace

bool ShowsInput(v1::OutputKind kind) {
  return kind == v1::OUTPUT_KIND_IMAGE || kind == v1::OUTPUT_KIND_CUTOUT ||
         kind == v1::OUTPUT_KIND_WARPED;
}

bool HoldsOnlyIntegers(v1::Format format) {
  return format == v1::FORMAT_PNG || format == v1::FORMAT_JPEG || format == v1::FORMAT_PGM ||
         format == v1::FORMAT_PPM;
}

absl::StatusOr<io::ArrayInfo> ChooseSamples(const v1::OutputRequest& request,
                                            const OutputForm& form) {
  const v1::Format format = request.format();
  if (form.file_format != v1::FORMAT_UNSPECIFIED) {
    GIBBS_REQUIRE(format == form.file_format || format == v1::FORMAT_UNSPECIFIED, "a ",
                  api::ShortName(form.kind), " is written as ", NameOf(form.file_format));
    return io::ArrayInfo{};
  }
  if (HoldsOnlyIntegers(format)) return ChooseIntegers(format, form);
  GIBBS_REQUIRE(format != v1::FORMAT_PLY, "PLY holds a cloud or a mesh; use NPY");
  GIBBS_REQUIRE(format != v1::FORMAT_FLO || form.kind == v1::OUTPUT_KIND_FLOW,
                "FLO holds a flow; use NPY");
  GIBBS_REQUIRE(format != v1::FORMAT_TIFF || form.spatial_rank > 1,
                "TIFF holds images, not a list of nodes; use NPY");
  const bool rounded = format == v1::FORMAT_TIFF ? form.gain == 1 : request.rounded();
  io::ArrayInfo info{.type = rounded ? form.stored : form.unrounded,
                     .shape = form.shape,
                     .spatial_rank = form.spatial_rank};
  if (format == v1::FORMAT_PFM) GIBBS_RETURN_IF_ERROR(CheckChannels(format, info));
  if (format == v1::FORMAT_PFM || format == v1::FORMAT_FLO) info.type = io::SampleType::kFloat32;
  return info;
}

double EncodingBytes(v1::Format format, const io::ArrayInfo& info) {
  // These files are built beside their samples; a PNG twice, with a filter byte for each row.
  if (format == v1::FORMAT_PNG) return 3.1 * (info.Bytes() + static_cast<double>(info.shape[0]));
  if (format == v1::FORMAT_TIFF)
    return 2.01 * info.Bytes() + 16384.0 * io::Axes(info.shape, info.spatial_rank).extent.depth;
  return (format == v1::FORMAT_JPEG ? 5 : 1) * info.Bytes();
}

template <class T>
absl::StatusOr<Encoded> Encode(v1::Format format, io::ArrayInfo info, double gain,
                               const Planes<T>& planes, const Planes<T>& alpha,
                               const io::Metadata& metadata) {
  const bool netpbm =
      format == v1::FORMAT_PFM || format == v1::FORMAT_PGM || format == v1::FORMAT_PPM;
  Encoded encoded{format == v1::FORMAT_NPY   ? io::NpyHeader(info)
                  : format == v1::FORMAT_FLO ? io::FloHeader(info.shape)
                  : netpbm                   ? io::NetpbmHeader(info)
                                             : ""};
  std::string& bytes = encoded.bytes;
  const auto start = std::ssize(bytes);
  encoded.clipped =
      io::AppendSamples(planes, alpha, info.type, {gain, metadata.meaning.no_data}, bytes);
  info.has_alpha = !alpha.empty();

  const auto line = (std::ssize(bytes) - start) / planes.rows();
  const auto row_at = [&](int row) { return &bytes[start + row * line]; };
  if (format == v1::FORMAT_PFM) {
    ForEachRow({planes.width(), planes.rows() / 2}, 1, [&](int row) {
      std::swap_ranges(row_at(row), row_at(row + 1), row_at(planes.rows() - 1 - row));
    });
  } else if (HoldsOnlyIntegers(format) && info.type == io::SampleType::kUint16) {
    ForEachRow(planes.extent(), 1, [&](int row) {  // To big-endian.
      for (char *sample = row_at(row), *end = row_at(row + 1); sample < end; sample += 2)
        std::swap(sample[0], sample[1]);
    });
  }
  return io::CatchCodecError(NameOf(format).c_str(), [&] {
    if (format == v1::FORMAT_PNG) bytes = io::EncodePng(info, bytes, metadata);
    if (format == v1::FORMAT_JPEG) bytes = io::EncodeJpeg(info, bytes, metadata);
    if (format == v1::FORMAT_TIFF) bytes = io::EncodeTiff(info, bytes, metadata);
    return std::move(encoded);
  });
}

template absl::StatusOr<Encoded> Encode(v1::Format, io::ArrayInfo, double, const Image&,
                                        const Image&, const io::Metadata&);
template absl::StatusOr<Encoded> Encode(v1::Format, io::ArrayInfo, double, const Labeling&,
                                        const Labeling&, const io::Metadata&);

}  // namespace gibbs::jobs

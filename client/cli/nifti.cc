#include "client/cli/nifti.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/gzip_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <nifti2_io.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <memory>

#include "engine/io/array.h"
#include "proto/fields.h"

namespace gibbs::cli {
namespace {

namespace zip = google::protobuf::io;

// libnifti opens files by their names, so it is given only headers.
using Nifti = std::unique_ptr<nifti_image, void (*)(nifti_image*)>;

// In the order of SampleType.
constexpr std::array kDatatypes = {DT_UINT8, DT_INT8,   DT_UINT16, DT_INT16,   DT_UINT32,
                                   DT_INT32, DT_UINT64, DT_INT64,  DT_FLOAT32, DT_FLOAT64};
constexpr double kMaxBytes = 16e9;

// Up to so many bytes from the start of a file, after unzipping if it is gzipped.
std::string Head(const std::string& file, size_t count) {
  if (!file.starts_with("\x1f\x8b") || file.size() > INT32_MAX) return file.substr(0, count);
  zip::ArrayInputStream zipped(file.data(), static_cast<int>(file.size()));
  zip::GzipInputStream plain(&zipped);
  std::string bytes;
  const void* piece = nullptr;
  // One piece past the end, so that the checksum is reached.
  for (int size = 0; bytes.size() <= count && plain.Next(&piece, &size);)
    bytes.append(static_cast<const char*>(piece), size);
  bytes.resize(plain.ZlibErrorCode() == Z_DATA_ERROR ? 0 : std::min(count, bytes.size()));
  return bytes;
}

template <class Header>
Header Load(const std::string& bytes) {
  Header header{};
  bytes.copy(reinterpret_cast<char*>(&header), sizeof(header));
  return header;
}

// Null for a file of another kind.
absl::StatusOr<Nifti> ReadHeader(const std::string& file) {
  nifti_set_debug_level(0);
  const std::string head = Head(file, sizeof(nifti_2_header));
  const int version =
      head.size() < sizeof(nifti_1_header) ? 0 : nifti_header_version(head.data(), head.size());
  Nifti image(version == 1   ? nifti_convert_n1hdr2nim(Load<nifti_1_header>(head), nullptr)
              : version == 2 ? nifti_convert_n2hdr2nim(Load<nifti_2_header>(head), nullptr)
                             : nullptr,
              nifti_image_free);
  GIBBS_REQUIRE(
      version < 1 || (image && image->ndim >= 1 && image->ndim <= 7 && image->iname_offset >= 0),
      "bad NIfTI: its header is damaged");
  GIBBS_REQUIRE(!image || head[version == 1 ? 345 : 5] == '+',
                "bad NIfTI: its samples are in another file; save it as one .nii");
  return image;
}

// From `count` blocks of `size` items of `bytes` each to `size` blocks of `count`.
std::string Transposed(std::string from, size_t count, size_t bytes) {
  const size_t size = from.size() / bytes / count;
  if (count == 1 || size == 1) return from;
  std::string to(from.size(), 0);
  for (size_t item = 0; item < size; ++item) {
    for (size_t block = 0; block < count; ++block)
      std::memcpy(&to[(item * count + block) * bytes], &from[(block * size + item) * bytes], bytes);
  }
  return to;
}

void ApplyScaling(double slope, double intercept, v1::Image& image) {
  const auto type = static_cast<io::SampleType>(image.layout().type());
  std::string scaled(image.data().size() / io::SampleBytes(type) * sizeof(float), 0);
  VisitSampleType(type, [&](auto sample) {
    for (size_t at = 0; at < scaled.size() / sizeof(float); ++at) {
      std::memcpy(&sample, &image.data()[at * sizeof(sample)], sizeof(sample));
      const auto value = static_cast<float>(slope * static_cast<double>(sample) + intercept);
      std::memcpy(&scaled[at * sizeof(float)], &value, sizeof(float));
    }
  });
  image.set_data(std::move(scaled));
  image.mutable_layout()->set_type(v1::SAMPLE_TYPE_FLOAT32);
}

absl::Status Unpack(const nifti_image& header, v1::Image& image) {
  const int datatype = header.datatype == DT_RGB24        ? DT_UINT8
                       : header.datatype == DT_COMPLEX64  ? DT_FLOAT32
                       : header.datatype == DT_COMPLEX128 ? DT_FLOAT64
                                                          : header.datatype;
  const auto* found = std::ranges::find(kDatatypes, datatype);
  GIBBS_REQUIRE(found != kDatatypes.end(), "bad NIfTI: samples of ",
                nifti_datatype_string(datatype), " are not read");
  const auto type = static_cast<io::SampleType>(found - kDatatypes.begin() + 1);
  const io::Shape sizes(header.dim + 1, header.dim + 1 + header.ndim);
  const double bytes = io::ArrayInfo{.shape = sizes}.SampleCount() * header.nbyper;
  GIBBS_REQUIRE(
      bytes <= kMaxBytes && std::ranges::max(sizes) <= INT32_MAX && header.iname_offset < 1e9,
      "bad NIfTI: it is ", io::ShapeText(sizes), ", past the limit of 16 GB");
  const size_t end = header.iname_offset + static_cast<size_t>(bytes);
  std::string samples = Head(image.data(), end);
  GIBBS_REQUIRE(samples.size() == end, "bad NIfTI: the file is cut short or damaged");
  samples.erase(0, header.iname_offset);
  if (header.byteorder != nifti_short_order() && header.swapsize > 1)
    nifti_swap_Nbytes(std::ssize(samples) / header.swapsize, header.swapsize, samples.data());

  const int64_t rows = header.ndim > 1 ? header.ny : 1;
  const int64_t slices = header.ndim > 2 ? header.nz : 1;
  const int64_t frames = header.nvox / (header.nx * rows * slices);
  image.set_data(Transposed(std::move(samples), frames, header.nbyper));
  v1::ArrayLayout& layout = *image.mutable_layout();
  layout.set_type(static_cast<v1::SampleType>(type));
  if (slices > 1) layout.add_shape(static_cast<int>(slices));
  layout.add_shape(static_cast<int>(rows));
  layout.add_shape(static_cast<int>(header.nx));
  if (const int64_t channels = frames * header.nbyper / io::SampleBytes(type); channels > 1)
    layout.add_shape(static_cast<int>(std::min<int64_t>(channels, INT32_MAX)));
  if (header.scl_slope != 0 && (header.scl_slope != 1 || header.scl_inter != 0) &&
      header.datatype != DT_RGB24)
    ApplyScaling(header.scl_slope, header.scl_inter, image);
  return absl::OkStatus();
}

// Which way each axis points, or zeros if the file does not say.
std::array<int, 3> Directions(const nifti_image& header) {
  std::array<int, 3> codes{};
  if (header.sform_code > 0 || header.qform_code > 0)
    nifti_dmat44_to_orientation(header.sform_code > 0 ? header.sto_xyz : header.qto_xyz,
                                codes.data(), &codes[1], &codes[2]);
  return codes;
}

absl::Status MarkVolume(v1::Job& job) {
  if (job.has_denoise()) job.mutable_denoise()->set_volume(true);
  if (job.has_deblur()) job.mutable_deblur()->set_volume(true);
  if (job.has_label()) job.mutable_label()->set_volume(true);
  GIBBS_REQUIRE(job.has_denoise() || job.has_deblur() || job.has_label() || job.has_mrf(),
                "it is a volume, but ", api::KindName(job), " takes images");
  return absl::OkStatus();
}

// The same field of view, with voxels that are `scale` times smaller along x and y.
void Refine(int scale, nifti_image& image) {
  const double shift = (1.0 / scale - 1) / 2;  // Of the first centre, in old voxels.
  for (nifti_dmat44* matrix : {&image.qto_xyz, &image.sto_xyz}) {
    for (double* row : {matrix->m[0], matrix->m[1], matrix->m[2]}) {
      row[3] += shift * (row[0] + row[1]);
      for (const int axis : {0, 1}) row[axis] /= scale;
    }
  }
  image.qoffset_x = image.qto_xyz.m[0][3];
  image.qoffset_y = image.qto_xyz.m[1][3];
  image.qoffset_z = image.qto_xyz.m[2][3];
  image.pixdim[1] = image.dx /= scale;
  image.pixdim[2] = image.dy /= scale;
}

template <class Header>
std::string HeaderBytes(nifti_image& image, int type, int (*convert)(const nifti_image*, Header*)) {
  Header header{};
  image.nifti_type = type;
  image.iname_offset = sizeof(header) + 4;  // Four zeros say that no extension follows.
  convert(&image, &header);
  return std::string(reinterpret_cast<const char*>(&header), sizeof(header)) + std::string(4, 0);
}

std::string Gzipped(std::string_view plain) {
  std::string zipped;
  zip::StringOutputStream sink(&zipped);
  zip::GzipOutputStream::Options options;
  options.compression_level = 1;
  zip::GzipOutputStream stream(&sink, options);
  for (constexpr size_t kPiece = 1 << 30; !plain.empty();
       plain.remove_prefix(std::min(kPiece, plain.size())))
    zip::CodedOutputStream(&stream).WriteRaw(plain.data(),
                                             static_cast<int>(std::min(kPiece, plain.size())));
  stream.Close();
  return zipped;
}

}  // namespace

absl::StatusOr<std::optional<NiftiGeometry>> UnpackNiftiInputs(v1::Job& job) {
  Nifti first(nullptr, nifti_image_free);
  const std::vector<api::ImageField> inputs = api::ImageFields(job);
  for (const auto& [field, image] : inputs) {
    if (image->has_layout()) continue;
    GIBBS_ASSIGN_OR_RETURN(Nifti header, Prefixed(field + ": ", ReadHeader(image->data())));
    if (!header) continue;
    GIBBS_RETURN_IF_ERROR(Prefixed(field + ": ", Unpack(*header, *image)));
    if (image == inputs[0].image) {
      if (header->ndim > 2 && header->nz > 1)
        GIBBS_RETURN_IF_ERROR(Prefixed(field + ": ", MarkVolume(job)));
      first = std::move(header);
    } else if (first && Directions(*first)[0] != 0 && Directions(*header)[0] != 0) {
      GIBBS_REQUIRE(Directions(*first) == Directions(*header), field,
                    ": its axes point other ways than the first input's; reorient it to match");
    }
  }
  if (!first || job.has_reconstruct()) return std::nullopt;
  NiftiGeometry geometry{};
  first->nifti_type = NIFTI_FTYPE_NIFTI2_1;
  nifti_convert_nim2n2hdr(first.get(), &geometry.header);
  if (job.has_superres())
    geometry.enlargement = job.superres().has_scale() ? job.superres().scale() : 2;
  return geometry;
}

absl::StatusOr<std::string> EncodeNifti(const v1::Output& output,
                                        const std::optional<NiftiGeometry>& geometry, bool gzip) {
  const auto& shape = output.layout().shape();
  const int axes = output.spatial_axes();
  const int type = output.layout().type();
  GIBBS_REQUIRE((axes == 2 || axes == 3) && shape.size() >= axes && type >= 1 &&
                    type <= std::ssize(kDatatypes),
                "NIfTI holds an image or a volume, which this is not");
  const Nifti image(
      geometry ? nifti_convert_n2hdr2nim(geometry->header, nullptr) : nifti_simple_init_nim(),
      nifti_image_free);
  if (geometry) Refine(geometry->enlargement, *image);
  const int channels = shape.size() > axes ? shape[axes] : 1;
  const bool rgb = image->datatype == DT_RGB24 && type == v1::SAMPLE_TYPE_UINT8 && channels == 3;
  const int frames = rgb ? 1 : channels;
  const int flat_axes = geometry && image->ndim == 2 ? 2 : 3;
  const std::array<int64_t, 8> sizes = {frames > 1 ? 4 : std::max(axes, flat_axes),
                                        shape[axes - 1],
                                        shape[axes - 2],
                                        axes == 3 ? shape[0] : 1,
                                        frames,
                                        1,
                                        1,
                                        1};
  std::ranges::copy(sizes, image->dim);
  nifti_update_dims_from_array(image.get());
  image->ndim = image->dim[0] = sizes[0];
  image->datatype = rgb ? DT_RGB24 : kDatatypes.at(type - 1);
  nifti_datatype_sizes(image->datatype, &image->nbyper, &image->swapsize);
  image->scl_slope = image->scl_inter = image->cal_min = image->cal_max = 0;
  image->intent_code =
      output.kind() == v1::OUTPUT_KIND_LABELS ? NIFTI_INTENT_LABEL : NIFTI_INTENT_NONE;

  std::string file = std::ranges::max(sizes) <= INT16_MAX
                         ? HeaderBytes(*image, NIFTI_FTYPE_NIFTI1_1, nifti_convert_nim2n1hdr)
                         : HeaderBytes(*image, NIFTI_FTYPE_NIFTI2_1, nifti_convert_nim2n2hdr);
  file += Transposed(output.data(), output.data().size() / image->nbyper / frames, image->nbyper);
  return gzip ? Gzipped(file) : std::move(file);
}

}  // namespace gibbs::cli

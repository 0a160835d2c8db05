#include "engine/io/formats/nifti.h"

#include <cstring>

#include "engine/core/parallel.h"
#include "engine/io/formats/deflate.h"
#include "engine/io/formats/nifti_header.h"

namespace gibbs::io {
namespace {

constexpr double kMaxBytes = 16e9;
constexpr int64_t kMaxOffset = 1'000'000'000;

bool IsGzipped(std::string_view file) { return file.starts_with("\x1f\x8b"); }

// As much as the longer header takes.
std::string Head(std::string_view file) {
  std::string head(sizeof(nifti_2_header), 0);
  // Empty blocks could make a gzip stream long before its first byte.
  constexpr size_t kMostZippedBytes = 1 << 17;
  head.resize(IsGzipped(file) ? Gunzip(file.substr(0, kMostZippedBytes), 0,
                                       reinterpret_cast<uint8_t*>(head.data()), head.size(), false)
                              : file.copy(head.data(), head.size()));
  return head;
}

// 1 or 2; else it is no NIfTI header.
int VersionOf(const std::string& head) {
  const auto has = [&](size_t at, char version) {
    return head.size() >= sizeof(nifti_1_header) && head[at] == 'n' &&
           (head[at + 1] == '+' || head[at + 1] == 'i') && head[at + 2] == version &&
           head[at + 3] == 0;
  };
  return has(offsetof(nifti_1_header, magic), '1')   ? 1
         : has(offsetof(nifti_2_header, magic), '2') ? 2
                                                     : 0;
}

// libnifti trusts the count of axes, and prints its complaints.
template <class Header>
bool IsSound(Header header, int version) {
  if (header.sizeof_hdr != sizeof(Header)) swap_nifti_header(&header, version);
  const int64_t rank = header.dim[0];
  if (header.sizeof_hdr != sizeof(Header) || rank < 1 || rank > 7) return false;
  const Shape sizes(header.dim + 1, header.dim + 1 + rank);
  if (std::ranges::min(sizes) < 1 || nifti_datatype_is_valid(header.datatype, 1) == 0) return false;
  if (ArrayInfo{.shape = sizes}.SampleCount() > kMaxBytes || std::ranges::max(sizes) > INT32_MAX)
    throw CodecError("it is ", ShapeText(sizes), ", past the limit of 16 GB");
  return header.vox_offset >= 0 && header.vox_offset < kMaxOffset;
}

NiftiImage ReadHeader(std::string_view file) {
  const std::string head = Head(file);
  const int version = VersionOf(head);
  const auto first = LoadHeader<nifti_1_header>(head);
  const auto second = LoadHeader<nifti_2_header>(head);
  NiftiImage image(nullptr, nifti_image_free);
  if (version == 1 && IsSound(first, 1)) image.reset(nifti_convert_n1hdr2nim(first, nullptr));
  if (version == 2 && IsSound(second, 2)) image.reset(nifti_convert_n2hdr2nim(second, nullptr));
  if (!image) throw CodecError("its header is damaged");
  if ((version == 1 ? first.magic : second.magic)[1] != '+')
    throw CodecError("its samples are in another file; save it as one .nii");
  return image;
}

Geometry GeometryOf(nifti_image& header) {
  const double unit = header.xyz_units == NIFTI_UNITS_METER ? 1
                      : header.xyz_units == NIFTI_UNITS_MICRON
                          ? 1e-6
                          : 1e-3;  // Unset, it is mm by custom.
  Geometry geometry{.voxel = {std::abs(header.dx), std::abs(header.dy), std::abs(header.dz), unit},
                    .frame_seconds = header.dt * UnitSeconds(header)};
  nifti_2_header kept{};
  header.nifti_type = NIFTI_FTYPE_NIFTI2_1;
  nifti_convert_nim2n2hdr(&header, &kept);
  geometry.nifti_header.assign(reinterpret_cast<const char*>(&kept), sizeof(kept));
  return geometry;
}

// A view of the file, or what it unzips to.
Array ReadSamples(std::string_view file, const nifti_image& header, const ArrayInfo& info) {
  const auto offset = static_cast<size_t>(header.iname_offset);
  Array array = IsGzipped(file) ? Array::Allocate(info) : Array::View(info, file.data() + offset);
  Buffer<uint8_t>& unzipped = array.storage;
  if (IsGzipped(file) &&
      Gunzip(file, offset, unzipped.data(), unzipped.size(), true) < unzipped.size())
    throw CodecError("the file is cut short");
  array.big_endian = header.byteorder != nifti_short_order();
  return array;
}

// Of dense samples.
Array Scaled(const Array& stored, double slope, double intercept) {
  constexpr size_t kPiece = 1 << 16;
  ArrayInfo info = stored.info;
  info.type = SampleType::kFloat32;
  const auto count = static_cast<size_t>(info.SampleCount());
  Array scaled = Array::Allocate(std::move(info));
  auto* to = reinterpret_cast<float*>(scaled.storage.data());
  VisitSampleType(stored.info.type, [&]<class Sample>(Sample /*zero*/) {
    ParallelFor(static_cast<int>(DivideRoundingUp(count, kPiece)), [&](int piece) {
      for (size_t at = piece * kPiece, end = std::min(count, at + kPiece); at < end; ++at) {
        const auto sample =
            LoadSample<Sample>(stored.origin + at * sizeof(Sample), stored.big_endian);
        to[at] = static_cast<float>(slope * static_cast<double>(sample) + intercept);
      }
    });
  });
  return scaled;
}

// From higher axes x time x slices x rows x columns x parts, to one last axis of channels.
Array WithChannelsLast(Array stored) {
  std::rotate(stored.info.shape.begin(), stored.info.shape.begin() + 1,
              stored.info.shape.end() - 1);
  std::rotate(stored.strides.begin(), stored.strides.begin() + 1, stored.strides.end() - 1);
  Array dense = Array::Allocate(stored.info);
  CopyDensely(stored, dense.storage.data());
  dense.big_endian = stored.big_endian;
  return dense;
}

// Which way each axis points, or zeros if the file does not say.
std::array<int, 3> Directions(const nifti_image& header) {
  std::array<int, 3> codes{};
  if (header.sform_code > 0 || header.qform_code > 0)
    nifti_dmat44_to_orientation(header.sform_code > 0 ? header.sto_xyz : header.qto_xyz,
                                codes.data(), &codes[1], &codes[2]);
  return codes;
}

}  // namespace

bool IsNifti(std::string_view file) { return VersionOf(Head(file)) != 0; }

Array ReadNifti(std::string_view file, const ReadOptions& options) {
  const NiftiImage header = ReadHeader(file);
  const CompoundType compound = PartsOf(header->datatype);
  const auto* found = std::ranges::find(kNiftiTypes, compound.part_type);
  if (found == kNiftiTypes.end())
    throw CodecError("samples of ", nifti_datatype_string(header->datatype), " are not read");
  const auto size = [&](int axis) { return AxisSize(*header, axis); };
  const int64_t times = UnitSeconds(*header) > 0 ? size(4) : 1;
  const int64_t higher = size(4) * size(5) * size(6) * size(7) / times;
  const ArrayInfo stored{static_cast<SampleType>(found - kNiftiTypes.begin() + 1),
                         {higher, times, size(3), size(2), size(1), compound.parts}};
  // Deflate packs at most about a thousand bytes into one.
  const double most = static_cast<double>(file.size()) * (IsGzipped(file) ? 1040 : 1);
  if (stored.Bytes() > kMaxBytes) throw CodecError("its samples are past the limit of 16 GB");
  if (static_cast<double>(header->iname_offset) + stored.Bytes() > most)
    throw CodecError("the file is cut short");
  const bool scaled = header->scl_slope != 0 &&
                      (header->scl_slope != 1 || header->scl_inter != 0) &&
                      header->datatype != DT_RGB24 && header->datatype != DT_RGBA32;
  const bool merged = higher > 1 && compound.parts > 1;

  ArrayInfo info{
      .type = scaled ? SampleType::kFloat32 : stored.type, .shape = stored.shape, .axes = "CTZYXC"};
  info.decoder_bytes =
      (IsGzipped(file) ? stored.Bytes() : 0) + ((scaled ? 1 : 0) + (merged ? 1 : 0)) * info.Bytes();
  Array array;
  if (options.pixels) {
    array = ReadSamples(file, *header, stored);
    if (scaled) array = Scaled(array, header->scl_slope, header->scl_inter);
    if (merged) array = WithChannelsLast(std::move(array));
  }
  if (merged) {
    info.shape = {times, size(3), size(2), size(1), 1, higher * compound.parts};
    info.axes = "TZYXCC";
  }
  array.info = std::move(info);
  Squeeze(array);
  array.metadata.geometry = GeometryOf(*header);
  if (IsFloat(array.info.type)) array.metadata.photometric.no_data = NAN;
  return array;
}

bool PointOtherWays(const Geometry& first, const Geometry& second) {
  const NiftiImage one = KeptHeader(first);
  const NiftiImage other = KeptHeader(second);
  return one && other && Directions(*one)[0] != 0 && Directions(*other)[0] != 0 &&
         Directions(*one) != Directions(*other);
}

}  // namespace gibbs::io

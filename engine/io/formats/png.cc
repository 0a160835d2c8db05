#include "engine/io/formats/png.h"

#include <absl/cleanup/cleanup.h>
#include <png.h>

#include <algorithm>
#include <utility>

#include "engine/core/cancellation.h"
#include "engine/io/orientation.h"

namespace gibbs::io {
namespace {

[[noreturn]] void Fail(png_structp /*png*/, const char* message) { throw CodecError(message); }
void IgnoreWarning(png_structp /*png*/, const char* /*message*/) {}

void ReadBytes(png_structp png, png_bytep to, size_t count) {
  auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
  if (count > rest.size()) throw CodecError("the file is cut short");
  std::copy_n(rest.begin(), count, to);
  rest.remove_prefix(count);
}

uint32_t BigEndian(std::string_view bytes) {
  uint32_t number = 0;
  for (const char byte : bytes.substr(0, 4)) number = number << 8 | static_cast<uint8_t>(byte);
  return number;
}

// libpng sees the chunks after the image data only once it has decoded that, and EXIF may be one.
Metadata ReadChunks(std::string_view file) {
  constexpr size_t kSignatureBytes = 8;
  constexpr size_t kFrameBytes = 12;  // A chunk's length, name and checksum.
  constexpr size_t kLongestColourChunk = 32;
  Metadata metadata;
  std::string_view exif;
  std::string_view xmp;
  for (size_t at = kSignatureBytes; at + kFrameBytes <= file.size();) {
    const std::string_view name = file.substr(at + 4, 4);
    const std::string_view data = file.substr(at + 8, BigEndian(file.substr(at)));
    at += kFrameBytes + data.size();
    if (name == "IEND") break;
    if (name == "acTL" && BigEndian(data) > 1)
      throw CodecError("it is an animation; save each frame on its own, as ffmpeg can");
    if (name == "eXIf" && exif.empty()) exif = data;
    if (name == "iTXt" && data.starts_with(kXmpTextPrefix))
      xmp = data.substr(kXmpTextPrefix.size());
    if ((name == "gAMA" || name == "cHRM" || name == "sRGB" || name == "cICP") &&
        data.size() <= kLongestColourChunk)
      metadata.photometric.png_chunks[std::string(name)] = data;
  }
  metadata.exif = Exif::Read(exif);
  metadata.xmp = xmp.substr(0, kMaxProfileBytes);
  return metadata;
}

void Handle(png_structp png, int how, std::initializer_list<const char*> chunks) {
  for (const char* name : chunks)
    png_set_keep_unknown_chunks(png, how, reinterpret_cast<png_const_bytep>(name), 1);
}

Resolution ReadResolution(png_structp png, png_infop header) {
  png_uint_32 x = 0;
  png_uint_32 y = 0;
  int unit = 0;
  png_get_pHYs(png, header, &x, &y, &unit);
  if (unit == PNG_RESOLUTION_METER) return {x / 100.0, y / 100.0, Resolution::kCentimetre};
  return {static_cast<double>(x), static_cast<double>(y)};
}

std::string ReadProfile(png_structp png, png_infop header) {
  png_charp name = nullptr;
  int compression = 0;
  png_bytep profile = nullptr;
  png_uint_32 size = 0;
  if (png_get_iCCP(png, header, &name, &compression, &profile, &size) == 0) return "";
  return {profile, profile + size};
}

}  // namespace

Array ReadPng(std::string_view file, const ReadOptions& options) {
  Metadata metadata = ReadChunks(file);
  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, Fail, IgnoreWarning);
  png_infop header = png_create_info_struct(png);
  const absl::Cleanup release = [&] { png_destroy_read_struct(&png, &header, nullptr); };
  if (header == nullptr) throw std::bad_alloc();
  png_set_read_fn(png, &file, ReadBytes);
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);  // The server has its own.
  // Compressed chunks could be made to take long.
  Handle(png, PNG_HANDLE_CHUNK_NEVER, {"zTXt", "iTXt"});
  if (!options.pixels) Handle(png, PNG_HANDLE_CHUNK_NEVER, {"iCCP"});
  png_set_chunk_malloc_max(png, kMaxProfileBytes);
  png_set_option(png, PNG_SKIP_sRGB_CHECK_PROFILE, PNG_OPTION_ON);
  Handle(png, PNG_HANDLE_CHUNK_NEVER, {"gAMA", "cHRM", "sRGB", "eXIf"});  // Read above.
  png_read_info(png, header);

  const bool expand = ShowsColours(options.content);
  const int color = png_get_color_type(png, header);
  const bool transparent = expand && png_get_valid(png, header, PNG_INFO_tRNS) != 0;
  const int channels =
      (expand && color == PNG_COLOR_TYPE_PALETTE ? 3 : png_get_channels(png, header)) +
      (transparent ? 1 : 0);
  Array array;
  ArrayInfo& info = array.info;
  info.type = png_get_bit_depth(png, header) == 16 ? SampleType::kUint16 : SampleType::kUint8;
  info.shape = {png_get_image_height(png, header), png_get_image_width(png, header)};
  if (channels > 1) info.shape.push_back(channels);
  info.has_alpha = channels % 2 == 0;
  info.axes = PictureAxes(info.shape);
  info.decoder_bytes = info.Bytes() + 2 * info.Bytes() / static_cast<double>(info.shape[0]);

  if (options.pixels) {
    expand ? png_set_expand(png) : png_set_packing(png);
    png_set_swap(png);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, header);
    array = Array::Allocate(info);
    metadata.photometric.profile = ReadProfile(png, header);
    metadata.geometry.resolution = ReadResolution(png, header);
    if (std::cmp_not_equal(png_get_rowbytes(png, header), array.strides[0])) {
      throw CodecError("its transparency does not fit its colour type");
    }
    for (int pass = 0; pass < passes; ++pass) {
      for (int64_t row = 0; row < info.shape[0]; ++row) {
        ThrowIfCancelled();
        png_read_row(png, array.storage.data() + row * array.strides[0], nullptr);
      }
    }
  }
  array.metadata = std::move(metadata);
  ApplyOrientation(array.metadata.exif.orientation, array);
  return array;
}

}  // namespace gibbs::io

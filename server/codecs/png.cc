#include "server/codecs/png.h"

#include <absl/cleanup/cleanup.h>
#include <png.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <utility>

#include "engine/core/cancellation.h"
#include "server/codecs/orientation.h"

namespace gibbs {
namespace {

[[noreturn]] void Fail(png_structp /*png*/, const char* message) { throw CodecError(message); }
void IgnoreWarning(png_structp /*png*/, const char* /*message*/) {}

void ReadBytes(png_structp png, png_bytep to, size_t count) {
  auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
  if (count > rest.size()) throw CodecError("the file is cut short");
  std::copy_n(rest.begin(), count, to);
  rest.remove_prefix(count);
}

void AppendBytes(png_structp png, png_bytep from, size_t count) {
  static_cast<std::string*>(png_get_io_ptr(png))
      ->append(reinterpret_cast<const char*>(from), count);
}

int Orientation(png_structp png, png_infop header) {
  png_bytep exif = nullptr;
  png_uint_32 size = 0;
  if (png_get_eXIf_1(png, header, &size, &exif) == 0) return 1;
  std::vector<uint8_t> block = {'E', 'x', 'i', 'f', 0, 0};
  block.insert(block.end(), exif, exif + size);
  return ExifOrientation(block);
}

}  // namespace

Array ReadPng(std::string_view file, Content content, bool pixels) {
  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, Fail, IgnoreWarning);
  png_infop header = png_create_info_struct(png);
  const absl::Cleanup release = [&] { png_destroy_read_struct(&png, &header, nullptr); };
  if (header == nullptr) throw std::bad_alloc();
  png_set_read_fn(png, &file, ReadBytes);
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);  // The server has its own.
  // Compressed text and profiles are not needed, and could be made to take long.
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER,
                              reinterpret_cast<png_const_bytep>("zTXt\0iTXt\0iCCP"), 3);
  png_read_info(png, header);

  const bool expand = content == Content::kPicture || content == Content::kKernel;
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
  info.decoder_bytes = info.Bytes() + 2 * info.Bytes() / static_cast<double>(info.shape[0]);

  if (pixels) {
    expand ? png_set_expand(png) : png_set_packing(png);
    png_set_swap(png);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, header);
    array = Array::Allocate(info);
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
  ApplyOrientation(Orientation(png, header), array);
  return array;
}

std::string EncodePng(const ArrayInfo& info, std::string_view samples) {
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, Fail, IgnoreWarning);
  png_infop header = png_create_info_struct(png);
  const absl::Cleanup release = [&] { png_destroy_write_struct(&png, &header); };
  if (header == nullptr) throw std::bad_alloc();
  std::string file;
  file.reserve(samples.size() + samples.size() / 16 + info.shape[0] + 1024);
  png_set_write_fn(png, &file, AppendBytes, [](png_structp /*png*/) {});
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  // Run-length coding of filtered rows: near the default's size on photographs, and far faster.
  png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_FILTER_UP);
  png_set_compression_strategy(png, Z_RLE);

  constexpr std::array kColorTypes = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                      PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
  png_set_IHDR(png, header, info.shape[1], info.shape[0], 8 * SampleBytes(info.type),
               kColorTypes.at(info.shape.size() > 2 ? info.shape[2] - 1 : 0), PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_write_info(png, header);
  png_set_swap(png);
  const size_t row_bytes = samples.size() / info.shape[0];
  for (size_t offset = 0; offset < samples.size(); offset += row_bytes) {
    ThrowIfCancelled();
    png_write_row(png, reinterpret_cast<png_const_bytep>(samples.data() + offset));
  }
  png_write_end(png, nullptr);
  return file;
}

}  // namespace gibbs

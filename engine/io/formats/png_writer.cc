#include <absl/cleanup/cleanup.h>
#include <png.h>

#include <algorithm>
#include <array>
#include <memory>

#include "engine/core/large_string.h"
#include "engine/core/parallel.h"
#include "engine/io/conversion.h"
#include "engine/io/formats/deflate.h"
#include "engine/io/formats/png.h"

namespace gibbs::io {
namespace {

// Bytes from `start` on of the filtered rows: each is a type, then its difference from the one
// above.
void Filter(std::string_view samples, size_t row_bytes, size_t start, size_t count, uint8_t* to) {
  for (const size_t end = start + count; start < end;) {
    const size_t row = start / (row_bytes + 1);
    const size_t column = start % (row_bytes + 1);
    const size_t run = column == 0 ? 1 : std::min(end - start, row_bytes + 1 - column);
    if (column == 0) {
      *to = PNG_FILTER_VALUE_UP;
    } else if (const char* from = samples.data() + row * row_bytes + column - 1; row == 0) {
      std::copy_n(from, run, to);
    } else {
      std::transform(from, from + run, from - row_bytes, to, std::minus());
    }
    start += run;
    to += run;
  }
}

void SetResolution(Resolution centimetres, png_structp png, png_infop header) {
  const bool metric = centimetres.unit != Resolution::kNone;
  const double gain = metric ? 100 : 1;
  const Resolution stored{gain * centimetres.x, gain * centimetres.y};
  if (stored.Fits(PNG_UINT_31_MAX))
    png_set_pHYs(png, header, std::lround(stored.x), std::lround(stored.y),
                 metric ? PNG_RESOLUTION_METER : PNG_RESOLUTION_UNKNOWN);
}

}  // namespace

std::string WritePng(Raster raster) {
  const ArrayInfo& info = raster.info;
  const Metadata& metadata = raster.metadata;
  const Photometric& photometric = metadata.photometric;
  if (info.type == SampleType::kUint16) SwapBytePairs(raster.samples);
  const std::string_view samples = raster.samples;
  const auto rows = static_cast<size_t>(info.shape[0]);
  // libpng would deflate on one thread.
  std::vector<std::string> pieces =
      Deflate(samples.size() + rows, Wrapper::kZlib, [&](size_t start, size_t count, uint8_t* to) {
        Filter(samples, samples.size() / rows, start, count, to);
      });
  png_structp png = png_create_write_struct(
      PNG_LIBPNG_VER_STRING, nullptr,
      [](png_structp /*png*/, const char* message) { throw CodecError(message); },
      [](png_structp /*png*/, const char* /*message*/) {});
  png_infop header = png_create_info_struct(png);
  const absl::Cleanup release = [&] { png_destroy_write_struct(&png, &header); };
  if (header == nullptr) throw std::bad_alloc();
  std::string file;
  size_t size = photometric.profile.size() + metadata.xmp.size() + (1 << 17);
  for (const std::string& piece : pieces) size += piece.size() + 12;
  ReserveLarge(file, size);
  png_set_write_fn(
      png, &file,
      [](png_structp writer, png_bytep from, size_t count) {
        static_cast<std::string*>(png_get_io_ptr(writer))
            ->append(reinterpret_cast<const char*>(from), count);
      },
      [](png_structp /*png*/) {});
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_set_benign_errors(png, 1);  // A profile that does not fit is left out.

  constexpr std::array kColorTypes = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                      PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
  png_set_IHDR(png, header, info.shape[1], info.shape[0], 8 * SampleBytes(info.type),
               kColorTypes.at(info.shape.size() > 2 ? info.shape[2] - 1 : 0), PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  if (!photometric.profile.empty()) {
    png_set_option(png, PNG_SKIP_sRGB_CHECK_PROFILE, PNG_OPTION_ON);
    png_set_iCCP(png, header, "ICC profile", PNG_COMPRESSION_TYPE_BASE,
                 reinterpret_cast<png_const_bytep>(photometric.profile.data()),
                 photometric.profile.size());
  }
  SetResolution(metadata.geometry.resolution.In(Resolution::kCentimetre), png, header);
  if (const auto no_data =
          photometric.no_data ? StoredAs(info.type, *photometric.no_data) : std::nullopt;
      no_data && Axes(info).channels % 2 == 1) {
    const auto value = static_cast<png_uint_16>(*no_data);
    png_color_16 transparent{.red = value, .green = value, .blue = value, .gray = value};
    png_set_tRNS(png, header, nullptr, 0, &transparent);  // As GDAL marks it.
  }
  png_write_info(png, header);
  const auto write = [png](const char* name, std::string_view data) {
    ThrowIfCancelled();
    png_write_chunk(png, reinterpret_cast<png_const_bytep>(name),
                    reinterpret_cast<png_const_bytep>(data.data()), data.size());
  };
  for (const auto& [name, data] : photometric.png_chunks) write(name.c_str(), data);
  if (const std::string exif = metadata.exif.Encode(); !exif.empty()) write("eXIf", exif);
  if (!metadata.xmp.empty()) write("iTXt", std::string(kXmpTextPrefix) + metadata.xmp);
  for (std::string& piece : pieces) write("IDAT", std::exchange(piece, {}));
  write("IEND", "");
  return file;
}

}  // namespace gibbs::io

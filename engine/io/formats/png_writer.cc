#include <absl/cleanup/cleanup.h>
#include <isa-l/igzip_lib.h>
#include <png.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <memory>

#include "engine/core/large_string.h"
#include "engine/core/parallel.h"
#include "engine/io/formats/png.h"

namespace gibbs::io {
namespace {

// libpng deflates on one thread, so the image data is made here: in bands that ISA-L compresses
// side by side, each ending on a whole byte.
constexpr size_t kBandBytes = 1 << 18;

struct Band {
  std::string deflated;
  uint32_t adler = 1;
  size_t size = 0;
};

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

// The bytes must depend on the input alone. ISA-L 2.30 reads state that its own set-up leaves as it
// was, and at level 1 it hashes the state's address.
Band Deflate(uint8_t* bytes, size_t size, bool last) {
  const auto stream = std::make_unique<isal_zstream>();
  Buffer<uint8_t> tables(ISAL_DEF_LVL3_DEFAULT);
  Buffer<uint8_t> out(size + size / 64 + 1024);
  isal_deflate_stateless_init(stream.get());
  stream->level = 3;
  stream->level_buf = tables.data();
  stream->level_buf_size = tables.size();
  stream->next_in = bytes;
  stream->avail_in = size;
  stream->next_out = out.data();
  stream->avail_out = out.size();
  stream->flush = FULL_FLUSH;
  stream->end_of_stream = last ? 1 : 0;
  if (isal_deflate_stateless(stream.get()) != COMP_OK) throw CodecError("deflating failed");
  return {{out.data(), stream->next_out}, isal_adler32(1, bytes, size), size};
}

// The pieces of one zlib stream.
std::vector<Band> DeflateRows(std::string_view samples, size_t rows) {
  const size_t total = samples.size() + rows;
  std::vector<Band> bands(DivideRoundingUp(total, kBandBytes));
  ParallelFor(static_cast<int>(bands.size()), [&](int index) {
    const size_t start = index * kBandBytes;
    Buffer<uint8_t> filtered(std::min(kBandBytes, total - start));
    Filter(samples, samples.size() / rows, start, filtered.size(), filtered.data());
    bands[index] = Deflate(filtered.data(), filtered.size(), index + 1 == std::ssize(bands));
  });
  uLong adler = 1;
  for (const Band& band : bands)
    adler = adler32_combine(adler, band.adler, static_cast<z_off_t>(band.size));
  bands.front().deflated.insert(0, "\x78\x01");
  for (const int shift : {24, 16, 8, 0}) bands.back().deflated += static_cast<char>(adler >> shift);
  return bands;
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

std::string EncodePng(const ArrayInfo& info, std::string_view samples, const Metadata& metadata) {
  const Meaning& meaning = metadata.meaning;
  std::vector<Band> bands = DeflateRows(samples, info.shape[0]);
  png_structp png = png_create_write_struct(
      PNG_LIBPNG_VER_STRING, nullptr,
      [](png_structp /*png*/, const char* message) { throw CodecError(message); },
      [](png_structp /*png*/, const char* /*message*/) {});
  png_infop header = png_create_info_struct(png);
  const absl::Cleanup release = [&] { png_destroy_write_struct(&png, &header); };
  if (header == nullptr) throw std::bad_alloc();
  std::string file;
  size_t size = meaning.profile.size() + 1024;
  for (const Band& band : bands) size += band.deflated.size() + 12;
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
  if (!meaning.profile.empty()) {
    png_set_option(png, PNG_SKIP_sRGB_CHECK_PROFILE, PNG_OPTION_ON);
    png_set_iCCP(png, header, "ICC profile", PNG_COMPRESSION_TYPE_BASE,
                 reinterpret_cast<png_const_bytep>(meaning.profile.data()), meaning.profile.size());
  }
  SetResolution(metadata.place.resolution.In(Resolution::kCentimetre), png, header);
  png_write_info(png, header);
  const auto write = [png](const char* name, std::string_view data) {
    ThrowIfCancelled();
    png_write_chunk(png, reinterpret_cast<png_const_bytep>(name),
                    reinterpret_cast<png_const_bytep>(data.data()), data.size());
  };
  for (const auto& [name, data] : meaning.png_chunks) write(name.c_str(), data);
  for (Band& band : bands) write("IDAT", std::exchange(band, {}).deflated);
  write("IEND", "");
  return file;
}

}  // namespace gibbs::io

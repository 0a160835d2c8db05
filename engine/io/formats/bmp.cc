#include "engine/io/formats/bmp.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

#include "engine/core/cancellation.h"

// Only the BMP reader is compiled.
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_BMP
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
#define STBI_FAILURE_USERMSG
#include <stb/stb_image.h>

namespace gibbs::io {
namespace {

constexpr size_t kFileHeaderBytes = 14;

template <class T>
T Field(std::string_view file, size_t offset) {
  T value = 0;
  file.copy(reinterpret_cast<char*>(&value), sizeof(value), std::min(offset, file.size()));
  return value;
}

struct Bitmap {
  int32_t width = 0;
  int32_t height = 0;  // Negative if the top row comes first.
  uint16_t bits = 0;
  std::array<uint32_t, 4> masks{};  // Of red, green, blue and alpha, at 16 or 32 bits.
  std::string palette;              // Blue, green, red and a spare byte, for every index.
  std::string_view rows;
};

void ReadMasks(std::string_view file, size_t header, bool given, Bitmap& bitmap) {
  constexpr size_t kMasksAt = 54;
  bitmap.masks = bitmap.bits == 16 ? std::array{0x7c00U, 0x3e0U, 0x1fU, 0U}
                                   : std::array{0xff0000U, 0xff00U, 0xffU, 0U};
  for (size_t part = 0; given && part < (header >= 56 ? 4 : 3); ++part)
    bitmap.masks[part] = Field<uint32_t>(file, kMasksAt + 4 * part);
  // Many programs declare alpha, and leave it all 0.
  uint32_t seen = 0;
  for (size_t at = 0;
       at < bitmap.rows.size() && (seen & bitmap.masks[3]) == 0 && bitmap.masks[3] != 0;
       at += bitmap.bits / 8)
    seen = Field<uint32_t>(bitmap.rows, at);
  if ((seen & bitmap.masks[3]) == 0) bitmap.masks[3] = 0;
}

Bitmap Parse(std::string_view file) {
  constexpr uint32_t kBitFields = 3;
  const size_t header = Field<uint32_t>(file, kFileHeaderBytes);
  const bool os2 = header == 12;
  Bitmap bitmap{.width = os2 ? Field<uint16_t>(file, 18) : Field<int32_t>(file, 18),
                .height = os2 ? Field<uint16_t>(file, 20) : Field<int32_t>(file, 22),
                .bits = Field<uint16_t>(file, os2 ? 24 : 28)};
  const uint32_t compression = header < 20 ? 0 : Field<uint32_t>(file, 30);
  const bool masked = bitmap.bits == 16 || bitmap.bits == 32;
  if (compression != 0 && !(compression == kBitFields && masked))
    throw CodecError("it is compressed; save it without run-length coding");
  if (bitmap.width <= 0 || bitmap.height == 0 || bitmap.height == INT32_MIN)
    throw CodecError("it is empty");
  if (!masked && bitmap.bits != 1 && bitmap.bits != 4 && bitmap.bits != 8 && bitmap.bits != 24)
    throw CodecError("it has ", bitmap.bits, " bits a pixel");
  const size_t start = Field<uint32_t>(file, 10);
  const auto pitch =
      DivideRoundingUp<size_t>(static_cast<size_t>(bitmap.width) * bitmap.bits, 32) * 4;
  if (start < kFileHeaderBytes + header || start > file.size() ||
      (file.size() - start) / pitch < static_cast<size_t>(std::abs(bitmap.height)))
    throw CodecError("the file is cut short");
  bitmap.rows = file.substr(start, pitch * std::abs(bitmap.height));
  if (masked) ReadMasks(file, header, compression == kBitFields, bitmap);
  if (bitmap.bits > 8) return bitmap;
  const size_t entry = os2 ? 3 : 4;
  const size_t used = header < 36 ? 0 : Field<uint32_t>(file, 46);
  bitmap.palette.resize(size_t{4} << bitmap.bits);
  for (size_t index = 0, at = kFileHeaderBytes + header;
       4 * index < bitmap.palette.size() && (used == 0 || index < used) && at + entry <= start;
       ++index, at += entry)
    file.copy(&bitmap.palette[4 * index], 3, at);
  return bitmap;
}

int ChannelsOf(const Bitmap& bitmap) {
  const std::string& palette = bitmap.palette;
  for (size_t at = 0; at < palette.size(); at += 4) {
    if (palette[at] != palette[at + 1] || palette[at] != palette[at + 2]) return 3;
  }
  return !palette.empty() ? 1 : bitmap.masks[3] != 0 ? 4 : 3;
}

// stb_image misreads gaps, short palettes and OS/2's, so it is given a plain version 4 file.
std::string PlainFile(const Bitmap& bitmap) {
  constexpr uint32_t kHeaderBytes = 108;
  std::string file = "BM" + std::string(kFileHeaderBytes + kHeaderBytes - 2, 0);
  const auto put = [&file](size_t offset, auto value) {
    std::memcpy(&file[offset], &value, sizeof(value));
  };
  put(10, static_cast<uint32_t>(file.size() + bitmap.palette.size()));
  put(14, kHeaderBytes);
  put(18, std::array{bitmap.width, bitmap.height});
  put(26, std::array{uint16_t{1}, bitmap.bits});
  put(30, bitmap.bits == 16 || bitmap.bits == 32 ? 3U : 0U);
  put(54, bitmap.masks);
  return file.append(bitmap.palette).append(bitmap.rows);
}

}  // namespace

Array ReadBmp(std::string_view file, const ReadOptions& options) {
  const Bitmap bitmap = Parse(file);
  const int channels = ChannelsOf(bitmap);
  ArrayInfo info{.shape = {std::abs(bitmap.height), bitmap.width}, .has_alpha = channels == 4};
  info.decoder_bytes = 8 * info.SampleCount() + static_cast<double>(file.size());
  if (info.decoder_bytes > INT32_MAX) throw CodecError("it is too large; save it as TIFF");
  if (channels > 1) info.shape.push_back(channels);
  info.axes = PictureAxes(info.shape);
  if (!options.pixels) return {std::move(info)};

  const std::string plain = PlainFile(bitmap);
  int width = 0;
  int height = 0;
  const std::unique_ptr<uint8_t, void (*)(void*)> samples(
      stbi_load_from_memory(reinterpret_cast<const uint8_t*>(plain.data()),
                            static_cast<int>(plain.size()), &width, &height, nullptr, channels),
      stbi_image_free);
  if (!samples) throw CodecError(stbi_failure_reason());
  ThrowIfCancelled();
  Array array = Array::Allocate(std::move(info));
  std::memcpy(array.storage.data(), samples.get(), array.storage.size());
  return array;
}

}  // namespace gibbs::io

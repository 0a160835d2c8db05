#include "engine/io/formats/bmp.h"

#include <algorithm>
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

// stb_image would read zeros past the end.
struct Source {
  std::string_view rest;
  bool exhausted = false;
};

constexpr stbi_io_callbacks kCallbacks = {
    [](void* user, char* to, int count) {
      auto& [rest, exhausted] = *static_cast<Source*>(user);
      exhausted = exhausted || rest.empty();
      const size_t copied = rest.copy(to, count);
      rest.remove_prefix(copied);
      return static_cast<int>(copied);
    },
    [](void* user, int count) {
      std::string_view& rest = static_cast<Source*>(user)->rest;
      rest.remove_prefix(std::min<size_t>(count, rest.size()));
    },
    [](void* user) { return static_cast<Source*>(user)->rest.empty() ? 1 : 0; }};

template <class T>
size_t Field(std::string_view file, size_t offset) {
  T value = 0;
  file.copy(reinterpret_cast<char*>(&value), sizeof(value), std::min(offset, file.size()));
  return value;
}

// The palette lies between the header and the pixels, as blue, green, red and a spare byte.
bool HasGreyPalette(std::string_view file) {
  const size_t header = Field<uint32_t>(file, 14);
  const size_t bits = Field<uint16_t>(file, 28);
  if (header < 40 || bits > 8) return false;
  const size_t end = std::min({Field<uint32_t>(file, 10), file.size(), 14 + header + (4 << bits)});
  for (size_t at = 14 + header; at + 4 <= end; at += 4) {
    if (file[at] != file[at + 1] || file[at] != file[at + 2]) return false;
  }
  return true;
}

}  // namespace

Array ReadBmp(std::string_view file, Content /*content*/, bool pixels) {
  int width = 0;
  int height = 0;
  int channels = 0;
  Source source{file};
  if (stbi_info_from_callbacks(&kCallbacks, &source, &width, &height, &channels) == 0)
    throw CodecError("it is damaged or compressed; save it without run-length coding");
  if (HasGreyPalette(file)) channels = 1;
  // A negative height means that the top row comes first.
  ArrayInfo info{
      .shape = {std::abs(int64_t{height}), width}, .has_alpha = channels == 4, .spatial_rank = 2};
  if (width <= 0 || height == 0) throw CodecError("it is empty");
  if (info.SampleCount() > 8.0 * static_cast<double>(file.size()))
    throw CodecError("the file is cut short");
  info.decoder_bytes = 8 * info.SampleCount();
  if (channels > 1) info.shape.push_back(channels);
  if (!pixels) return {std::move(info)};

  source = {file};
  const std::unique_ptr<uint8_t, void (*)(void*)> samples(
      stbi_load_from_callbacks(&kCallbacks, &source, &width, &height, nullptr, channels),
      stbi_image_free);
  if (!samples) throw CodecError(stbi_failure_reason());
  if (source.exhausted) throw CodecError("the file is cut short");
  ThrowIfCancelled();
  Array array = Array::Allocate(std::move(info));
  std::memcpy(array.storage.data(), samples.get(), array.storage.size());
  return array;
}

}  // namespace gibbs::io

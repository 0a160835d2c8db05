#include "engine/io/formats/webp.h"

#include <webp/decode.h>
#include <webp/demux.h>

#include <algorithm>
#include <memory>

#include "engine/core/cancellation.h"
#include "engine/io/orientation.h"

namespace gibbs::io {
namespace {

void Check(VP8StatusCode status) {
  if (status == VP8_STATUS_OUT_OF_MEMORY) throw std::bad_alloc();
  if (status == VP8_STATUS_NOT_ENOUGH_DATA || status == VP8_STATUS_SUSPENDED)
    throw CodecError("the file is cut short");
  if (status != VP8_STATUS_OK) throw CodecError("its image data is damaged");
}

// Empty if it is missing or unreadable.
std::string_view Chunk(const WebPData& file, const char* name) {
  const std::unique_ptr<WebPDemuxer, void (*)(WebPDemuxer*)> chunks(WebPDemux(&file),
                                                                    WebPDemuxDelete);
  WebPChunkIterator found{};
  if (WebPDemuxGetChunk(chunks.get(), name, 1, &found) == 0) return {};
  return {reinterpret_cast<const char*>(found.chunk.bytes), found.chunk.size};
}

// A little more of the file at a time, so that the job can be cancelled.
void Decode(const WebPData& file, Array& array) {
  constexpr size_t kStepBytes = 1 << 17;
  const std::unique_ptr<WebPIDecoder, void (*)(WebPIDecoder*)> decoder(
      WebPINewRGB(array.info.has_alpha ? MODE_RGBA : MODE_RGB, array.storage.data(),
                  array.storage.size(), static_cast<int>(array.strides[0])),
      WebPIDelete);
  VP8StatusCode status = decoder ? VP8_STATUS_SUSPENDED : VP8_STATUS_OUT_OF_MEMORY;
  for (size_t end = 0; status == VP8_STATUS_SUSPENDED && end < file.size;) {
    ThrowIfCancelled();
    end = std::min(file.size, end + kStepBytes);
    status = WebPIUpdate(decoder.get(), file.bytes, end);
  }
  Check(status);
}

}  // namespace

Array ReadWebp(std::string_view file, const ReadOptions& options) {
  const WebPData data{reinterpret_cast<const uint8_t*>(file.data()), file.size()};
  WebPBitstreamFeatures features{};
  Check(WebPGetFeatures(data.bytes, data.size, &features));
  if (features.has_animation != 0)
    throw CodecError("it is an animation; save each frame on its own");
  constexpr int kLossy = 1;
  Array array{{.shape = {features.height, features.width, features.has_alpha != 0 ? 4 : 3},
               .has_alpha = features.has_alpha != 0,
               .axes = "YXC",
               .lossy = features.format == kLossy}};
  // Lossless data is decoded to 32 bits a pixel first.
  array.info.decoder_bytes = 3 * array.info.Bytes();
  if (options.pixels) {
    array = Array::Allocate(array.info);
    Decode(data, array);
    if (const std::string_view profile = Chunk(data, "ICCP"); profile.size() <= kMaxProfileBytes)
      array.metadata.photometric.profile = profile;
  }
  array.metadata.exif = Exif::Read(Chunk(data, "EXIF"));
  array.metadata.xmp = Chunk(data, "XMP ").substr(0, kMaxProfileBytes);
  ApplyOrientation(array.metadata.exif.orientation, array);
  return array;
}

}  // namespace gibbs::io

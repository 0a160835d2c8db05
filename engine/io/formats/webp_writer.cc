#include <absl/cleanup/cleanup.h>
#include <webp/encode.h>
#include <webp/mux.h>

#include <memory>

#include "engine/core/parallel.h"
#include "engine/io/formats/webp.h"

namespace gibbs::io {
namespace {

void FillPicture(const Raster& raster, WebPPicture& picture) {
  const Axes axes(raster.info);
  picture.use_argb = 1;
  picture.width = axes.extent.width;
  picture.height = axes.extent.height;
  if (WebPPictureAlloc(&picture) == 0) throw std::bad_alloc();
  const int step = axes.channels > 2 ? 1 : 0;  // From red to green.
  ForEachRow(axes.extent, 4, [&](int row) {
    const auto* from = reinterpret_cast<const uint8_t*>(raster.samples.data()) +
                       ptrdiff_t{row} * picture.width * axes.channels;
    uint32_t* to = picture.argb + ptrdiff_t{row} * picture.argb_stride;
    for (int x = 0; x < picture.width; ++x, from += axes.channels) {
      const uint32_t alpha = axes.channels % 2 == 0 ? from[axes.channels - 1] : 255;
      to[x] = alpha << 24 | from[0] << 16 | from[step] << 8 | from[step + step];
    }
  });
}

std::string WithMetadata(const WebPData& image, const Metadata& metadata, bool coloured) {
  const std::unique_ptr<WebPMux, void (*)(WebPMux*)> mux(WebPMuxCreate(&image, 0), WebPMuxDelete);
  const auto add = [&](const char* name, const std::string& bytes) {
    const WebPData chunk{reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()};
    if (!bytes.empty()) WebPMuxSetChunk(mux.get(), name, &chunk, 1);
  };
  if (coloured) add("ICCP", metadata.photometric.profile);  // A grey profile would not fit RGB.
  add("EXIF", metadata.exif.Encode());
  add("XMP ", metadata.xmp);
  WebPData file{};
  const absl::Cleanup release = [&] { WebPDataClear(&file); };
  if (WebPMuxAssemble(mux.get(), &file) != WEBP_MUX_OK)
    throw CodecError("its chunks do not fit together");
  return {file.bytes, file.bytes + file.size};
}

}  // namespace

std::string WriteWebp(Raster raster) {
  constexpr int kLosslessLevel = 1;  // Of 9: a few percent larger, in a fraction of the time.
  WebPConfig config;
  WebPPicture picture;
  WebPMemoryWriter writer;
  if (WebPConfigInit(&config) == 0 || WebPPictureInit(&picture) == 0)
    throw CodecError("libwebp is of another version");
  WebPMemoryWriterInit(&writer);
  const absl::Cleanup release = [&] {
    WebPPictureFree(&picture);
    WebPMemoryWriterClear(&writer);
  };
  if (raster.quality) {
    config.quality = static_cast<float>(*raster.quality);
  } else {
    WebPConfigLosslessPreset(&config, kLosslessLevel);
    config.exact = 1;
  }
  FillPicture(raster, picture);
  picture.writer = WebPMemoryWrite;
  picture.custom_ptr = &writer;
  picture.progress_hook = [](int /*percent*/, const WebPPicture* /*picture*/) {
    return IsCancelled() ? 0 : 1;
  };
  const bool encoded = WebPEncode(&config, &picture) != 0;
  ThrowIfCancelled();
  if (!encoded)
    throw CodecError("libwebp failed with error ", static_cast<int>(picture.error_code),
                     "; use PNG");
  return WithMetadata({writer.mem, writer.size}, raster.metadata, Axes(raster.info).channels > 2);
}

}  // namespace gibbs::io

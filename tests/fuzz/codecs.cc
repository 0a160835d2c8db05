
#include <algorithm>
#include <cstdint>
#include <string_view>

#include "engine/io/codec.h"
#include "engine/io/conversion.h"
#include "engine/io/encoder.h"
#include "engine/io/formats/jpeg_content.h"
#include "engine/io/picture.h"

namespace gibbs {

// Reads a file as each kind of content, as far as a server's limits would let it.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view file(reinterpret_cast<const char*>(data), size);
  for (const io::Content content :
       {io::Content::kPicture, io::Content::kMatrix, io::Content::kComplex}) {
    const absl::StatusOr<io::Array> header = io::ProbeFile(file, {content});
    if (!header.ok()) continue;
    const io::ArrayInfo& info = header->info;
    if (info.SampleCount() > 1e5 || info.shape.empty() || info.shape.size() > 5) continue;
    if (content == io::Content::kPicture) io::ReadJpegContent(file).IgnoreError();
    const absl::StatusOr<io::Array> array = io::DecodeFile(file, {content});
    if (!array.ok()) continue;
    if (array->info.shape != info.shape) __builtin_trap();  // Memory was reserved for the header's.
    const io::Axes axes = info.axes.empty()
                              ? io::Axes(info.shape, std::min<int>(3, info.shape.size()))
                              : io::Axes(info);
    io::Picture picture = io::ToPicture(*array, axes, array->metadata.photometric.no_data);
    picture.Conceal();
    picture.metadata.Prune(io::Metadata::Keep::kAllButLocation);
    // What one file says of itself goes into the headers of others.
    const io::ArrayInfo flat{.shape = {1, 1}, .axes = "YX"};
    for (const io::Format format :
         {io::Format::kPng, io::Format::kTiff, io::Format::kJpeg, io::Format::kNifti}) {
      io::Encoder encoder(format, {.info = flat, .metadata = picture.metadata});
      encoder.Append(Image({1, 1}, 1));
      std::move(encoder).Finish().IgnoreError();
    }
  }
  return 0;
}

}  // namespace gibbs

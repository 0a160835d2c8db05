
#include <algorithm>
#include <cstdint>
#include <string_view>

#include "engine/io/codec.h"
#include "engine/io/conversion.h"
#include "engine/io/formats/jpeg_content.h"

namespace gibbs {

// Reads a file as each kind of content, as far as a server's limits would let it.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view file(reinterpret_cast<const char*>(data), size);
  for (const io::Content content :
       {io::Content::kPicture, io::Content::kMatrix, io::Content::kComplex}) {
    const absl::StatusOr<io::ArrayInfo> info = io::ProbeFile(file, content);
    if (!info.ok() || info->SampleCount() > 1e5 || info->shape.empty() || info->shape.size() > 4)
      continue;
    if (content == io::Content::kPicture) io::ReadJpegContent(file).IgnoreError();
    const absl::StatusOr<io::Array> array = io::DecodeFile(file, content);
    if (!array.ok()) continue;
    if (array->info.shape != info->shape)
      __builtin_trap();  // Memory was reserved for the header's.
    const io::Axes axes(info->shape, std::min(3, static_cast<int>(info->shape.size())));
    Image planes(axes.extent, axes.channels);
    io::CopyToPlanes(*array, axes, 0, axes.channels, planes);
  }
  return 0;
}

}  // namespace gibbs

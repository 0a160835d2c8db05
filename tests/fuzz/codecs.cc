
#include <algorithm>
#include <cstdint>
#include <string_view>

#include "server/codecs/codec.h"
#include "server/codecs/conversion.h"
#include "server/codecs/jpeg_content.h"

namespace gibbs {

// Reads a file as each kind of content, as far as a server's limits would let it.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view file(reinterpret_cast<const char*>(data), size);
  for (const Content content : {Content::kPicture, Content::kMatrix, Content::kComplex}) {
    const absl::StatusOr<ArrayInfo> info = ProbeFile(file, content);
    if (!info.ok() || info->SampleCount() > 1e5 || info->shape.empty() || info->shape.size() > 4)
      continue;
    if (content == Content::kPicture) ReadJpegContent(file).IgnoreError();
    const absl::StatusOr<Array> array = DecodeFile(file, content);
    if (!array.ok()) continue;
    if (array->info.shape != info->shape)
      __builtin_trap();  // Memory was reserved for the header's.
    const Axes axes(info->shape, std::min(3, static_cast<int>(info->shape.size())));
    Image planes(axes.extent, axes.channels);
    CopyToPlanes(*array, axes, 0, axes.channels, planes);
  }
  return 0;
}

}  // namespace gibbs

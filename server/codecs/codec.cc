#include "server/codecs/codec.h"

#include <array>

#include "server/codecs/jpeg.h"
#include "server/codecs/npy.h"
#include "server/codecs/png.h"
#include "server/codecs/text_matrix.h"

namespace gibbs {
namespace {

struct Codec {
  const char* name;
  std::string_view signature;
  ReadFunction read;
};

constexpr std::array kCodecs = {
    Codec{"PNG", "\x89PNG", ReadPng},
    Codec{"JPEG", kJpegSignature, ReadJpeg},
    Codec{"NPY", kNpySignature, ReadNpy},
};

absl::StatusOr<Array> Read(std::string_view file, Content content, bool pixels) {
  GIBBS_REQUIRE(!file.empty(), "the file is empty");
  Codec codec{
      "text matrix", "",
      content == Content::kMatrix || content == Content::kKernel ? ReadTextMatrix : nullptr};
  for (const Codec& candidate : kCodecs) {
    if (file.starts_with(candidate.signature)) codec = candidate;
  }
  GIBBS_REQUIRE(codec.read != nullptr, "not a PNG, JPEG or NPY file");
  return CatchCodecError(codec.name, [&] { return codec.read(file, content, pixels); });
}

}  // namespace

absl::StatusOr<ArrayInfo> ProbeFile(std::string_view file, Content content) {
  GIBBS_ASSIGN_OR_RETURN(Array header, Read(file, content, false));
  return std::move(header.info);
}

absl::StatusOr<Array> DecodeFile(std::string_view file, Content content) {
  return Read(file, content, true);
}

}  // namespace gibbs

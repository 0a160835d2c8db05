#include "engine/io/codec.h"

#include <absl/strings/ascii.h>

#include <optional>

#include "engine/io/formats/bmp.h"
#include "engine/io/formats/jpeg.h"
#include "engine/io/formats/netpbm.h"
#include "engine/io/formats/npy.h"
#include "engine/io/formats/png.h"
#include "engine/io/formats/text_matrix.h"
#include "engine/io/formats/tiff.h"
#include "engine/io/formats/webp.h"

namespace gibbs::io {
namespace {

struct Codec {
  const char* name;
  ReadFunction read;
};

std::optional<Codec> Recognise(std::string_view file) {
  using std::string_view_literals::operator""sv;
  if (file.starts_with("\x89PNG")) return Codec{"PNG", ReadPng};
  if (file.starts_with(kJpegSignature)) return Codec{"JPEG", ReadJpeg};
  if (file.starts_with(kNpySignature)) return Codec{"NPY", ReadNpy};
  for (const std::string_view start : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}) {
    if (file.starts_with(start)) return Codec{"TIFF", ReadTiff};
  }
  if (file.size() < 8) return std::nullopt;
  if (file.starts_with("RIFF") && file.substr(8).starts_with("WEBP"))
    return Codec{"WebP", ReadWebp};
  if (file.starts_with("BM")) return Codec{"BMP", ReadBmp};
  if (file[0] != 'P' || !(absl::ascii_isspace(file[2]) || file[2] == '#')) return std::nullopt;
  if (file[1] >= '1' && file[1] <= '6') return Codec{"PGM or PPM", ReadNetpbm};
  if (file[1] == 'f' || file[1] == 'F') return Codec{"PFM", ReadNetpbm};
  return std::nullopt;
}

absl::StatusOr<Array> Read(std::string_view file, Content content, bool pixels) {
  GIBBS_REQUIRE(!file.empty(), "the file is empty");
  const std::optional<Codec> known = Recognise(file);
  GIBBS_REQUIRE(known || content == Content::kMatrix || content == Content::kKernel,
                "not a PNG, JPEG, TIFF, WebP, BMP, PGM, PPM, PFM or NPY file");
  const Codec codec = known.value_or(Codec{"text matrix", ReadTextMatrix});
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

}  // namespace gibbs::io


#include <cstdint>
#include <string>

#include "proto/transport.h"
#include "server/access.h"
#include "server/codecs/calibration.h"
#include "server/codecs/codec.h"

namespace gibbs {

// Reads text as each of the formats that Gibbs parses itself.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string text(reinterpret_cast<const char*>(data), size);
  ReadCalibration(text, {640, 480}).IgnoreError();
  if (ProbeFile(text, Content::kPicture).status().message() == "not a PNG, JPEG or NPY file")
    DecodeFile(text, Content::kMatrix).IgnoreError();
  if (const absl::StatusOr<Access> access = Access::Create({.tokens = text}); access.ok())
    access->Identify(text, "", text).IgnoreError();
  IsLoopback(text);
  return 0;
}

}  // namespace gibbs

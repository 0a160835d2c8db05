
#include <cstdint>
#include <string>

#include "engine/io/calibration.h"
#include "engine/io/formats/text_matrix.h"
#include "proto/transport.h"
#include "server/rpc/access.h"

namespace gibbs {

// Reads text as each of the formats that Gibbs parses itself.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string text(reinterpret_cast<const char*>(data), size);
  io::ReadCalibration(text, {640, 480}).IgnoreError();
  io::CatchCodecError("text", [&] { return io::ReadTextMatrix(text); }).IgnoreError();
  io::CleanXmp(text, false);
  if (const absl::StatusOr<server::Access> access = server::Access::Create({.tokens = text});
      access.ok())
    access->Identify(text, "", text).IgnoreError();
  api::IsLoopback(text);
  return 0;
}

}  // namespace gibbs

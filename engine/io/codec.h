#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "engine/core/status.h"
#include "engine/io/axes.h"

namespace gibbs::io {

// What a file is expected to hold.
enum class Content {
  kPicture,  // A palette gives colours.
  kIndices,  // A palette gives its indices, and samples of under 8 bits are not stretched.
  kMatrix,   // As kIndices, and plain text is read as rows of numbers.
  kKernel,   // As kPicture, with plain text too.
  kComplex,  // As kPicture; complex numbers gain a last axis for their two parts.
};

inline bool ShowsColours(Content content) {
  return content != Content::kIndices && content != Content::kMatrix;
}

struct ReadOptions {
  Content content = Content::kPicture;
  // Each scan is a pass over the image, and takes only a few bytes of the file.
  int max_jpeg_scans = 100;
  // Without them, an adapter may stop after the header, and sets only `info` and the geometry.
  bool pixels = true;
};

// What an adapter writes.
struct Raster {
  enum class Role { kPicture, kLabels, kOther };  // A picture is in an input's own units.

  ArrayInfo info;       // With its axes in the order TZYXC.
  std::string samples;  // Dense and little-endian.
  Role role = Role::kPicture;
  Metadata metadata;
  // The same letters, in the order of a TIFF's pages and of an array's axes. Empty: as they are.
  std::string page_order;
  std::string array_order;
  Planes<uint8_t> mask;  // Empty, or 0 where a flat image has no data.
  std::optional<int> quality;
};

// Of 16-bit samples.
void SwapBytePairs(std::string& samples);

// For the adapters. They throw it, also from a C library's error handler, which must not return.
class CodecError : public std::runtime_error {
 public:
  template <class... Pieces>
  explicit CodecError(const Pieces&... pieces) : std::runtime_error(absl::StrCat(pieces...)) {}
};

// Runs an adapter, and turns its error into one that names the format.
template <class Read>
auto CatchCodecError(const char* format, Read read) -> absl::StatusOr<decltype(read())> {
  try {
    return read();
  } catch (const CodecError& error) {
    return Invalid("bad ", format, ": ", error.what());
  }
}

}  // namespace gibbs::io

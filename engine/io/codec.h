#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "engine/core/status.h"
#include "engine/io/array.h"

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

// Recognises a file by its content and reads its header, allocating nothing for pixels.
absl::StatusOr<ArrayInfo> ProbeFile(std::string_view file, Content content);

// The result may point into `file`. EXIF orientation is applied.
absl::StatusOr<Array> DecodeFile(std::string_view file, Content content);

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

// An adapter for one format. With `pixels` false it may stop after the header and set only `info`.
using ReadFunction = Array (*)(std::string_view file, Content content, bool pixels);

}  // namespace gibbs::io

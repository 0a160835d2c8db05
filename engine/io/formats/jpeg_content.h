#pragma once

#include <string_view>

#include "engine/core/jpeg_content.h"
#include "engine/core/status.h"
#include "engine/io/codec.h"

namespace gibbs::io {

struct JpegFile {
  JpegContent content;
  Metadata metadata;  // Its orientation has not been applied.
};

// A file's own coefficients and tables.
absl::StatusOr<JpegFile> ReadJpegContent(std::string_view file, const ReadOptions& options = {});

}  // namespace gibbs::io

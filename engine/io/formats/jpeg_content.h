#pragma once

#include <string_view>

#include "engine/core/jpeg_content.h"
#include "engine/core/status.h"
#include "engine/io/metadata.h"

namespace gibbs::io {

struct JpegFile {
  JpegContent content;
  int orientation = 1;  // EXIF's, not yet applied.
  Metadata metadata;
};

// A file's own coefficients and tables.
absl::StatusOr<JpegFile> ReadJpegContent(std::string_view file);

}  // namespace gibbs::io

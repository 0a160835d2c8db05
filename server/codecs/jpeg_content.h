#pragma once

#include <string_view>

#include "engine/problems/dejpeg.h"
#include "server/codecs/metadata.h"

namespace gibbs {

struct JpegFile {
  JpegContent content;
  int orientation = 1;  // EXIF's, not yet applied.
  Metadata metadata;
};

// A file's own coefficients and tables.
absl::StatusOr<JpegFile> ReadJpegContent(std::string_view file);

}  // namespace gibbs

#pragma once

#include <string_view>

#include "engine/problems/dejpeg.h"

namespace gibbs {

struct JpegFile {
  JpegContent content;
  int orientation = 1;  // EXIF's, not yet applied.
  std::string profile;
};

// A file's own coefficients and tables.
absl::StatusOr<JpegFile> ReadJpegContent(std::string_view file);

}  // namespace gibbs

#pragma once

#include "server/codecs/codec.h"

namespace gibbs {

inline constexpr std::string_view kJpegSignature = "\xff\xd8\xff";

// Grey or RGB; CMYK is converted. A file with missing or damaged image data is an error.
Array ReadJpeg(std::string_view file, Content content, bool pixels);

// For the whole process.
void LimitJpegScans(int most);

}  // namespace gibbs

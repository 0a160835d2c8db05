#pragma once

#include "server/codecs/codec.h"

namespace gibbs {

// Grey or RGB; CMYK is converted. A file with missing or damaged image data is an error.
Array ReadJpeg(std::string_view file, Content content, bool pixels);

}  // namespace gibbs

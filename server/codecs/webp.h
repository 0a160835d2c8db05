#pragma once

#include "server/codecs/codec.h"

namespace gibbs {

// One lossy or lossless picture, as RGB with any alpha.
Array ReadWebp(std::string_view file, Content content, bool pixels);

}  // namespace gibbs

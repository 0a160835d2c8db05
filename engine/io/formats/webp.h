#pragma once

#include "engine/io/codec.h"

namespace gibbs::io {

// One lossy or lossless picture, as RGB with any alpha.
Array ReadWebp(std::string_view file, Content content, bool pixels);

}  // namespace gibbs::io

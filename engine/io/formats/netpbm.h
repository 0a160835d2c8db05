#pragma once

#include "engine/io/codec.h"

namespace gibbs::io {

// PBM, PGM and PPM, binary or text; and PFM, whose scale gives only the byte order.
Array ReadNetpbm(std::string_view file, Content content, bool pixels);

// What precedes the samples of 1 or 3 channels: big-endian integers from the top row down or, for
// PFM, little-endian floats from the bottom up.
std::string NetpbmHeader(const ArrayInfo& info);

}  // namespace gibbs::io

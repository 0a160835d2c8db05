#pragma once

#include "engine/io/codec.h"

namespace gibbs::io {

inline constexpr std::string_view kNpySignature = "\x93NUMPY";

// Booleans, integers and floats, in either byte order and either axis order.
Array ReadNpy(std::string_view file, Content content, bool pixels);

// What precedes dense little-endian samples in an NPY file.
std::string NpyHeader(const ArrayInfo& info);

}  // namespace gibbs::io

#pragma once

#include <string>
#include <string_view>

#include "engine/io/codec.h"

namespace gibbs::io {

inline bool IsNpy(std::string_view file) { return file.starts_with("\x93NUMPY"); }

// Booleans, integers and floats, in either byte order and either axis order.
Array ReadNpy(std::string_view file, const ReadOptions& options);

// The samples alone, in the raster's `array_order`; and the same as an NPY file.
std::string WriteRaw(Raster raster);
std::string WriteNpy(Raster raster);

}  // namespace gibbs::io

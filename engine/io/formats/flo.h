#pragma once

#include <string>
#include <string_view>

#include "engine/io/codec.h"

namespace gibbs::io {

// Middlebury's .flo: rows of little-endian floats from the top down, with u and v.

inline bool IsFlo(std::string_view file) { return file.starts_with("PIEH"); }
Array ReadFlo(std::string_view file, const ReadOptions& options);
std::string WriteFlo(Raster raster);

}  // namespace gibbs::io

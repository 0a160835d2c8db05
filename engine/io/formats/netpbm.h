#pragma once

#include <string>
#include <string_view>

#include "engine/io/codec.h"

namespace gibbs::io {

// A bitmap, PBM, counts as a PGM.
bool IsPgm(std::string_view file);
bool IsPpm(std::string_view file);
bool IsPfm(std::string_view file);

// Any of those, binary or text. PFM's scale gives only the byte order.
Array ReadNetpbm(std::string_view file, const ReadOptions& options);

// Binary PGM or PPM, with the greatest value that the input had.
std::string WriteNetpbm(Raster raster);
std::string WritePfm(Raster raster);

}  // namespace gibbs::io

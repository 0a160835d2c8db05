#pragma once

#include <string>
#include <string_view>

#include "engine/io/codec.h"

namespace gibbs::io {

bool IsTiff(std::string_view file);

// Strips or tiles, in any compression that libtiff has. Pages have the axes that the description
// gives them; see tiff_stack.h.
Array ReadTiff(std::string_view file, const ReadOptions& options);

// Deflated, and BigTIFF if it must be. A stack is described in its input's convention.
std::string WriteTiff(Raster raster);

}  // namespace gibbs::io

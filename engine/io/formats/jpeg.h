#pragma once

#include <string>
#include <string_view>

#include "engine/io/codec.h"

namespace gibbs::io {

inline bool IsJpeg(std::string_view file) { return file.starts_with("\xff\xd8\xff"); }

// Grey or RGB; CMYK is converted. A file with missing or damaged image data is an error.
Array ReadJpeg(std::string_view file, const ReadOptions& options);

// Without subsampling, by default at quality 95.
std::string WriteJpeg(Raster raster);

}  // namespace gibbs::io

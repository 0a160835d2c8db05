#pragma once

#include <string>
#include <string_view>

#include "engine/io/codec.h"

namespace gibbs::io {

// What starts the iTXt chunk of an XMP packet: its keyword, no compression and no language.
inline constexpr std::string_view kXmpTextPrefix("XML:com.adobe.xmp\0\0\0\0\0", 22);

inline bool IsPng(std::string_view file) { return file.starts_with("\x89PNG"); }

// An animation is an error.
Array ReadPng(std::string_view file, const ReadOptions& options);

std::string WritePng(Raster raster);

}  // namespace gibbs::io

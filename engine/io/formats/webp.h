#pragma once

#include "engine/io/codec.h"

namespace gibbs::io {

inline bool IsWebp(std::string_view file) {
  return file.size() >= 12 && file.starts_with("RIFF") && file.substr(8).starts_with("WEBP");
}

// One lossy or lossless picture, as RGB with any alpha.
Array ReadWebp(std::string_view file, const ReadOptions& options);

// Lossless, unless the raster has a quality. Grey is stored as RGB.
std::string WriteWebp(Raster raster);

}  // namespace gibbs::io

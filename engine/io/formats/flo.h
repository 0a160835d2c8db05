#pragma once

#include <array>
#include <string>

#include "engine/io/codec.h"

namespace gibbs::io {

// Middlebury's .flo: rows of little-endian floats from the top down, with u and v.
inline std::string WriteFlo(Raster raster) {
  const Shape& shape = raster.info.shape;
  const std::array size = {static_cast<int32_t>(shape[1]), static_cast<int32_t>(shape[0])};
  raster.samples.insert(
      0, "PIEH" + std::string(reinterpret_cast<const char*>(size.data()), sizeof(size)));
  return std::move(raster.samples);
}

}  // namespace gibbs::io

#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "engine/io/array.h"

namespace gibbs::io {

// Of Middlebury's .flo. Rows of little-endian floats follow from the top down, with u and v.
inline std::string FloHeader(const Shape& shape) {
  const std::array size = {static_cast<int32_t>(shape[1]), static_cast<int32_t>(shape[0])};
  return "PIEH" + std::string(reinterpret_cast<const char*>(size.data()), sizeof(size));
}

}  // namespace gibbs::io

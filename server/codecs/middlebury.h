#pragma once

#include <absl/strings/str_cat.h>

#include <array>
#include <cstdint>
#include <string>

#include "engine/core/planes.h"
#include "server/codecs/array.h"

namespace gibbs {

// Middlebury's formats. Both are followed by little-endian floats with the channels last.

// Rows then come from the bottom up. There are 1 or 3 channels.
inline std::string PfmHeader(const Shape& shape) {
  return absl::StrCat(shape.size() > 2 && shape[2] == 3 ? "PF" : "Pf", "\n", shape[1], " ",
                      shape[0], "\n-1.0\n");
}

// Rows then come from the top down, with u and v.
inline std::string FloHeader(const Shape& shape) {
  const std::array size = {static_cast<int32_t>(shape[1]), static_cast<int32_t>(shape[0])};
  return "PIEH" + std::string(reinterpret_cast<const char*>(size.data()), sizeof(size));
}

}  // namespace gibbs

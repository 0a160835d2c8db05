#pragma once

#include <cstdint>
#include <span>

#include "server/codecs/array.h"

namespace gibbs {

// The orientation, 1 to 8, in an EXIF block that starts with "Exif\0\0". Unreadable: 1, upright.
int ExifOrientation(std::span<const uint8_t> block);

// Turns an array upright by changing its shape and strides. It may be a header alone.
void ApplyOrientation(int orientation, Array& array);

}  // namespace gibbs

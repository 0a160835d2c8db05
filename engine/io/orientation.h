#pragma once

#include <string_view>

#include "engine/io/array.h"

namespace gibbs::io {

// The orientation, 1 to 8, in an EXIF block with or without its "Exif\0\0". Unreadable: 1, upright.
int ExifOrientation(std::string_view block);

// Turns a picture, or each slice of a volume, upright by changing its shape and strides. It may be
// a header alone.
void ApplyOrientation(int orientation, Array& array);
void ApplyOrientation(int orientation, Resolution& resolution);

}  // namespace gibbs::io

#pragma once

#include <string_view>

#include "engine/io/array.h"

namespace gibbs::io {

// Turns a picture, or each slice of a volume, upright by changing its shape and strides. It may be
// a header alone.
void ApplyOrientation(int orientation, Array& array);
void ApplyOrientation(int orientation, Resolution& resolution);

}  // namespace gibbs::io

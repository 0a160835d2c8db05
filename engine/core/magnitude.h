#pragma once

#include "engine/core/planes.h"
#include "engine/core/status.h"

namespace gibbs {

// The largest absolute value of an image, or an error that names its first NaN or infinite pixel.
absl::StatusOr<float> LargestMagnitude(const Image& image);

}  // namespace gibbs

#pragma once

#include "engine/core/planes.h"
#include "engine/core/status.h"

namespace gibbs::motion {

// Two pictures of one scene, with 1 or 3 channels, on a scale where the first spans 0 to 255.
struct PicturePair {
  Image first;
  Image second;
};

// More than three channels count by their mean, as does colour beside grey. If the second picture's
// exposure is far from the first's, its mean and deviation are matched. Errors name the fields.
absl::StatusOr<PicturePair> CommonScale(const Image& first, const Image& second,
                                        absl::string_view first_field,
                                        absl::string_view second_field);

}  // namespace gibbs::motion

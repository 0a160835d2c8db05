#pragma once

#include <vector>

#include "engine/core/planes.h"
#include "engine/core/status.h"

namespace gibbs::motion {

struct Moments {
  double mean = 0;
  double deviation = 0;
};

// Of the values after the few most extreme are moved in to the others, so that no one value counts.
Moments WinsorizedMoments(std::vector<float> values);

// Two images, not volumes, of one size. Errors name the fields.
absl::Status CheckSizes(const Image& first, const Image& second, absl::string_view first_field,
                        absl::string_view second_field);
// And with finite values, which CommonScale checks too.
absl::Status CheckPair(const Image& first, const Image& second, absl::string_view first_field,
                       absl::string_view second_field);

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

// The same of their brightness.
absl::StatusOr<PicturePair> CommonGreyScale(const Image& first, const Image& second,
                                            absl::string_view first_field,
                                            absl::string_view second_field);

}  // namespace gibbs::motion

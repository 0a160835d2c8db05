#include "engine/restoration/inputs.h"

#include <algorithm>

#include "engine/core/checks.h"
#include "engine/core/statistics.h"

namespace gibbs::restoration {

absl::StatusOr<float> CheckedMagnitude(absl::string_view field, const Image& image) {
  // In units of a share of the magnitude, squares of the largest value must fit single precision.
  constexpr float kLeastShareOfLargest = 1e-10F;
  GIBBS_RETURN_IF_ERROR(CheckNotEmpty(field, image));
  GIBBS_ASSIGN_OR_RETURN(const float largest, CheckIntensities(field, image));
  const ValueRange usual = UsualRange(image);
  return std::max({-usual.least, usual.greatest, kLeastShareOfLargest * largest});
}

absl::Status CheckWeights(absl::string_view field, const Image& weights, const Image& image) {
  if (weights.empty()) return absl::OkStatus();
  GIBBS_RETURN_IF_ERROR(CheckMask(field, weights, image.extent(), image.channels()));
  GIBBS_RETURN_IF_ERROR(CheckIntensities(field, weights).status());
  const ValueRange range = RangeOf(weights);
  GIBBS_REQUIRE(range.least >= 0 && range.greatest <= 1, field, ": its weights are from ",
                range.least, " to ", range.greatest, ", not from 0 to 1");
  return absl::OkStatus();
}

}  // namespace gibbs::restoration

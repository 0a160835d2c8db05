#pragma once

#include "engine/core/planes.h"
#include "engine/core/status.h"

namespace gibbs::restoration {

// What the restoration jobs check of their inputs. Errors name `field`.

// Checks that the image is not empty and that its values are finite. Returns the size of its large
// values, as a statistic that no single pixel can move.
absl::StatusOr<float> CheckedMagnitude(absl::string_view field, const Image& image);

// Weights may be empty. Else they lie from 0 to 1, with one channel or one for each of the image's.
absl::Status CheckWeights(absl::string_view field, const Image& weights, const Image& image);

}  // namespace gibbs::restoration

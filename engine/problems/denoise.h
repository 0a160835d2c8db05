#pragma once

#include <optional>

#include "engine/problems/restoration.h"

namespace gibbs {

// In the order of the API's Prior.
enum class DenoisePrior { kTv = 1, kAnisotropicTv, kDct };

// Intensities, sigma and lambda share the image's units. What is unset is chosen from the data.
struct DenoiseOptions {
  std::optional<DenoisePrior> prior;
  std::optional<double> sigma;
  std::optional<double> lambda;
  std::optional<double> tolerance;  // Of the duality gap, relative to the energy.
  std::optional<int> max_iterations;
  Effort effort = Effort::kDefault;

  // The DCT frame, unless an option is set that only has its usual meaning with TV.
  DenoisePrior ChoosePrior() const {
    return prior.value_or(lambda || tolerance || max_iterations ? DenoisePrior::kTv
                                                                : DenoisePrior::kDct);
  }
  absl::Status Validate() const;
};

// Minimises 1/2 |u - noisy|^2 + lambda R(u).
absl::StatusOr<RestorationResult> Denoise(const Image& noisy, const DenoiseOptions& options,
                                          RunControl& control);

// An upper bound on the memory that Denoise allocates, its result included.
double DenoiseBytes(Extent extent, int channels, DenoisePrior prior);

}  // namespace gibbs

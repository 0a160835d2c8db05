#pragma once

#include <optional>

#include "engine/core/driver.h"
#include "engine/core/status.h"
#include "engine/variational/tv_kernels.h"

namespace gibbs {

// Intensities, sigma and lambda share the image's units. What is unset is chosen from the data.
struct DenoiseOptions {
  TvNorm norm = TvNorm::kIsotropic;
  std::optional<double> sigma;
  std::optional<double> lambda;
  std::optional<double> tolerance;  // Of the duality gap, relative to the energy.
  std::optional<int> max_iterations;
  Effort effort = Effort::kDefault;

  absl::Status Validate() const;
};

struct DenoiseResult {
  Image image;
  std::optional<double> sigma;
  double lambda = 0;
  SolveSummary summary;
};

// Minimises 1/2 |u - noisy|^2 + lambda TV(u), with the channels of a pixel under one norm.
absl::StatusOr<DenoiseResult> Denoise(const Image& noisy, const DenoiseOptions& options,
                                      RunControl& control);

// An upper bound on the memory that Denoise allocates, its result included.
double DenoiseBytes(Extent extent, int channels);

}  // namespace gibbs

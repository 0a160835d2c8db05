#pragma once

#include <optional>

#include "engine/problems/restoration.h"

namespace gibbs {

inline constexpr int kMaxKernelSide = 129;

absl::Status CheckKernelSize(Extent kernel);

// In the image's units. What is unset is chosen from the data.
struct DeblurOptions {
  std::optional<double> sigma;
  std::optional<double> lambda;
  Effort effort = Effort::kDefault;

  absl::Status Validate() const;
};

// Minimises |kernel * u - blurred|^2 / 2 + lambda^2 R(u) with the DCT prior. The kernel is scaled
// to a sum of 1, and its centre is at size / 2. Pixels beyond the border are unknowns too.
absl::StatusOr<RestorationResult> Deblur(const Image& blurred, Image kernel,
                                         const DeblurOptions& options, RunControl& control);

// An upper bound on the memory that Deblur allocates, its result included.
double DeblurBytes(Extent extent, int channels, Extent kernel);

}  // namespace gibbs

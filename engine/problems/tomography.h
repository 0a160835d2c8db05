#pragma once

#include <vector>

#include "engine/restoration/options.h"
#include "engine/variational/operators/linear_operator.h"

namespace gibbs {

inline constexpr int kMaxDetectors = 8192;

struct TomographyOptions {
  RestorationOptions restoration;
  bool emission = false;       // Poisson counts, as in PET, and not Gaussian line integrals.
  std::vector<double> angles;  // In degrees, one a view.
  int size = 0;                // Of the square result.
  bool allow_negative = false;
};

// A sinogram has a row for each detector and a column for each view.
absl::StatusOr<Method> TomographyMethod(const TomographyOptions& options, Extent sinogram);

// Minimises data(Radon u, sinogram) + lambda R(u). What some views do not see is returned as 0.
absl::StatusOr<RestorationResult> ReconstructSlice(const Image& sinogram,
                                                   const TomographyOptions& options,
                                                   RunControl& control);

// An upper bound on the memory that ReconstructSlice allocates, its result included.
double TomographyBytes(Space sinogram, const TomographyOptions& options, Method method);

}  // namespace gibbs

#pragma once

#include <vector>

#include "engine/restoration/options.h"
#include "engine/tomography/ct/scan_options.h"
#include "engine/variational/operators/linear_operator.h"

namespace gibbs {

using tomography::FlatField;
using tomography::ProjectionValues;
using tomography::ScanFindings;
using tomography::ScanOptions;
using tomography::SinogramOrder;

inline constexpr int kMaxDetectors = 8192;

struct TomographyOptions {
  RestorationOptions restoration;
  bool emission = false;       // Poisson counts, as in PET, and not attenuation.
  std::vector<double> angles;  // In degrees, one a view. If empty, an even half or full turn.
  int size = 0;                // Of the square result; 0 for the number of detectors.
  bool allow_negative = false;
  ScanOptions scan;
};

struct TomographyResult : RestorationResult {
  ScanFindings scan;
  bool direct = false;  // By filtered back-projection, which has no prior and no solver.
};

// `projections` is the extent of a sinogram, or of a stack of angles x rows x detectors.
absl::StatusOr<Method> TomographyMethod(const TomographyOptions& options, Extent projections);

// The extent of the result, which has a slice for each row of a stack.
Extent TomographyExtent(const TomographyOptions& options, Extent projections);

// Minimises data(Radon u, sinogram) + lambda R(u), and centres u on the rotation axis. A sinogram
// usually has a row for each detector. What lies outside the detector's circle is returned as 0.
absl::StatusOr<TomographyResult> ReconstructSlice(const Image& sinogram,
                                                  const TomographyOptions& options,
                                                  RunControl& control, const FlatField& field = {});

// The same for each row of a stack. All have one axis, noise level and lambda.
absl::StatusOr<TomographyResult> ReconstructStack(const Image& projections,
                                                  const TomographyOptions& options,
                                                  RunControl& control, const FlatField& field = {});

// An upper bound on the memory that either allocates, its result included.
double TomographyBytes(Space projections, const TomographyOptions& options, Method method);

}  // namespace gibbs

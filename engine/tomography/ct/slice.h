#pragma once

#include <optional>

#include "engine/restoration/options.h"
#include "engine/tomography/ct/sinogram.h"

namespace gibbs::tomography {

// What the slices of a scan share.
struct SliceModel {
  Beam beam;
  int grid = 0;  // The side of the unknown image.
  double pixel = 1;
  bool emission = false;
  bool nonnegative = true;
  bool direct = false;  // Filtered back-projection, with no prior.
  // The noise's deviation; for emission, the value of one count.
  double unit = 1;
  // That deviation in the same unit, which is 1 but for emission.
  double noise = 1;
};

// The side of an unknown image that holds all that the beam crosses.
int GridSize(int detectors, double axis, bool truncated);

// Whether the prior is one that FilteredPrimalDual takes.
bool HasFilteredSolver(const RestorationOptions& options, Prior prior);

// The image on the model's whole grid.
absl::StatusOr<RestorationResult> SolveSlice(Sinogram sinogram, const SliceModel& model,
                                             const RestorationOptions& options, Method method,
                                             RunControl& control);

// An upper bound on its memory, the sinogram included. Of the model's beam it needs the sizes.
double SliceBytes(const SliceModel& model, const RestorationOptions& options, Method method);

}  // namespace gibbs::tomography

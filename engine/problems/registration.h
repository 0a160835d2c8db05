#pragma once

#include <optional>

#include "engine/core/driver.h"
#include "engine/core/status.h"
#include "engine/motion/motion_model.h"

namespace gibbs {

struct RegistrationOptions {
  MotionModel model = MotionModel::kAffine;
  std::optional<int> cells;  // Of the spline, along the longer side.

  int Cells() const { return cells.value_or(10); }
  absl::Status Validate() const;
};

struct Registration {
  Alignment alignment;
  Image flow;  // From each pixel of the fixed image to its match in the moving one.
  SolveSummary summary;
};

// The images may differ in size and channels. It is an error if they agree no better than unrelated
// ones might, unless both are blank.
absl::StatusOr<Registration> Register(const Image& fixed, const Image& moving,
                                      const RegistrationOptions& options, RunControl& control);

// An upper bound on the memory that Register allocates, its result included.
double RegisterBytes(Extent fixed, Extent moving, const RegistrationOptions& options);

}  // namespace gibbs

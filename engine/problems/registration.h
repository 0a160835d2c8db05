#pragma once

#include <optional>

#include "engine/core/driver.h"
#include "engine/core/status.h"
#include "engine/motion/motion_model.h"

namespace gibbs {

struct RegistrationOptions {
  MotionModel model = MotionModel::kAffine;
  std::optional<int> cells;  // Of the spline, along the longest side.

  // Each has its image's extent, and must outlive the call. Pixels where it is 0 are not compared.
  const Image* fixed_mask = nullptr;
  const Image* moving_mask = nullptr;

  // For volumes: affine maps from their voxels to physical coordinates. The search starts from this
  // placement, and the model holds in these coordinates.
  VoxelMap fixed_to_world = VoxelMap::Identity();
  VoxelMap moving_to_world = VoxelMap::Identity();

  int Cells() const { return cells.value_or(10); }
  absl::Status Validate() const;
  // Whether they suit images or volumes of these sizes.
  absl::Status Validate(Extent fixed, Extent moving) const;
};

struct Registration {
  Alignment alignment;  // Its map is that of images; of volumes, the identity.
  // From the fixed pixels or voxels to the moving ones. For a spline, its affine part.
  VoxelMap map = VoxelMap::Identity();
  // How far the agreement stands out from that of the same images when misplaced, in deviations.
  double significance = 0;
  // From each pixel of the fixed image to its match in the moving one; a channel for each
  // dimension.
  Image flow;
  SolveSummary summary;
};

// Aligns two images or two volumes, which may differ in size, channels and sensor. It maximises
// their correlation within small blocks, each of which has a gain and an offset of its own. It is
// an error if they agree no better than unrelated ones might, unless both are blank.
absl::StatusOr<Registration> Register(const Image& fixed, const Image& moving,
                                      const RegistrationOptions& options, RunControl& control);

// The displacement of each pixel of an image or a volume under a map, as in Registration::flow.
absl::StatusOr<Image> FlowOfMap(const VoxelMap& map, Extent fixed);

// In the order of the API's Interpolation.
enum class Interpolation {
  kSmooth = 1,  // Cubic in images, and linear in volumes.
  kNearest,     // For labels.
};

struct Resampled {
  Image image;   // Beyond the moving image, its border repeats,
  Image inside;  // and this is 0 instead of 1.
};

// Moves any image on the moving one's pixels to the fixed one's.
absl::StatusOr<Resampled> ApplyFlow(const Image& moving, const Image& flow,
                                    Interpolation interpolation = Interpolation::kSmooth);

// An upper bound on the memory that Register allocates, its result included.
double RegisterBytes(Extent fixed, Extent moving, const RegistrationOptions& options);

}  // namespace gibbs

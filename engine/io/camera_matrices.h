#pragma once

#include "engine/io/calibration.h"

namespace gibbs::io {

// A calibration from named matrices, as KITTI and OpenCV write them: two projections, or two
// cameras with their distortion and relative pose.
absl::StatusOr<Calibration> ReadCameraMatrices(absl::string_view text, Extent extent, bool colour);

}  // namespace gibbs::io

#pragma once

#include <absl/functional/function_ref.h>

#include <Eigen/Core>
#include <optional>

#include "engine/motion/interpolation.h"
#include "engine/motion/motion_model.h"

namespace gibbs::motion {

// Registration treats an image as a volume of one slice.
inline int Dimensions(Extent extent) { return extent.depth > 1 ? 3 : 2; }

inline Eigen::Vector3d Sides(Extent extent) {
  return Eigen::Vector3i(extent.width, extent.height, extent.depth).cast<double>();
}

inline Eigen::Vector3d Centre(Extent extent) { return (Sides(extent).array() - 1) / 2; }

// The same map of an image, between VoxelMap and Homography.
VoxelMap AsVoxelMap(const Homography& map);
Homography AsHomography(const VoxelMap& map);

// Sets the three channels of a one-row image to x, y and z of the pixels of a row of `extent`.
void RowPositions(Extent extent, int row, Image& positions);

// Moves such positions by a map. Those beyond the horizon are put far outside.
void MapPositions(const VoxelMap& map, Image& positions);

// Samples an image by cubic convolution or a volume trilinearly, or takes the nearest value of
// either. Beyond the border, the border repeats. The source must outlive it.
class Resampler {
 public:
  explicit Resampler(const Image& source, bool nearest = false);

  // Moves the positions of a row's pixels to where they are to be sampled.
  using Move = absl::FunctionRef<void(int row, Image& positions)>;

  // `inside`, unless null, is set to 1 where the position is at least `margin` within the outer
  // pixels' centres, and else to 0.
  Image Sample(Extent extent, Move move, Image* inside = nullptr, float margin = -0.5F) const;

  // The values at each pixel's position plus `flow`, which has a channel for each dimension.
  Image Warp(const Image& flow, Image* inside = nullptr) const;

 private:
  const Image& source_;
  bool nearest_;
  std::optional<Interpolator> cubic_;
};

// How far `move` takes each pixel, with a channel for each dimension.
Image Displacements(Extent extent, Resampler::Move move);

}  // namespace gibbs::motion

#pragma once

#include <Eigen/Geometry>
#include <vector>

#include "engine/motion/registration/resampling.h"

namespace gibbs::motion {

// An image or a volume at one resolution.
struct Scan {
  // From its pixels to those of the original.
  VoxelMap ToOriginal() const { return scale.homogeneous().asDiagonal(); }

  Image grey;   // In standard grey, smoothed.
  Image known;  // Near 1 where it may be compared. Empty: everywhere.
  Eigen::Vector3d scale = Eigen::Vector3d::Ones();  // Pixel i is the original's scale * i.
};

// The two that are registered, at about one resolution.
struct Level {
  // The same map as between the originals, in this level's pixels.
  VoxelMap Localized(const VoxelMap& map) const {
    return moving.ToOriginal().inverse() * map * fixed.ToOriginal();
  }

  // The moving scan on the fixed one's pixels. `domain` is 1 where both are known, and else 0.
  Image Overlay(const Resampler& source, Resampler::Move move, Image& domain) const;

  Scan fixed;
  Scan moving;
};

struct Subject {
  const Image& image;
  const Image& known;  // Unless empty, 0 where the image is to be ignored.
  VoxelMap to_world;
};

// From fine to coarse. Each level halves the axes that are then about as fine as the finest, so
// thick slices are halved late.
std::vector<Level> RegistrationLevels(const Subject& fixed, const Subject& moving);

// The distances between neighbours along each axis.
inline Eigen::Vector3d VoxelSize(const VoxelMap& to_world) {
  return to_world.topLeftCorner<3, 3>().colwise().norm();
}

}  // namespace gibbs::motion

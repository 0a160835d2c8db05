#include "engine/io/orientation.h"

#include <memory>
#include <utility>

namespace gibbs::io {

void ApplyOrientation(int orientation, Resolution& resolution) {
  if (orientation > 4 && orientation <= 8) std::swap(resolution.x, resolution.y);
}

void ApplyOrientation(int orientation, Array& array) {
  if (orientation < 1 || orientation > 8) return;
  ApplyOrientation(orientation, array.metadata.geometry.resolution);
  if (orientation > 4) std::swap(array.metadata.geometry.voxel.x, array.metadata.geometry.voxel.y);
  if (array.mask) ApplyOrientation(orientation, *array.mask);
  const auto rows = static_cast<int>(array.info.axes.find('Y'));
  const int columns = rows + 1;
  const auto flip = [&array](int axis) {
    array.origin += (array.info.shape[axis] - 1) * array.strides[axis];
    array.strides[axis] = -array.strides[axis];
  };
  const bool transposed = orientation > 4;
  if (transposed) std::swap(array.info.shape[rows], array.info.shape[columns]);
  if (array.origin == nullptr) return;
  if (transposed) std::swap(array.strides[rows], array.strides[columns]);
  const int flips = (orientation - 1) % 4;  // None, left to right, both ways, top to bottom.
  if (flips == 1 || flips == 2) flip(columns);
  if (flips >= 2) flip(rows);
}

}  // namespace gibbs::io

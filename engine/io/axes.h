#pragma once

#include <string>

#include "engine/core/status.h"
#include "engine/io/array.h"

namespace gibbs::io {

// How an array's axes are read: as time points, each an image or a volume with channels.
struct Axes {
  Axes() = default;
  // The first `spatial_rank` are [[slices x] rows x] columns, and one more, if any, is channels.
  Axes(const Shape& shape, int spatial_rank);
  // By a letter of TZYXC for each.
  Axes(const Shape& shape, std::string letters);
  explicit Axes(const ArrayInfo& info) : Axes(info.shape, info.axes) {}

  bool Has(char letter) const { return order.find(letter) != std::string::npos; }
  Shape SpatialShape() const;
  // Of one time point: that, and then the channels if the array has an axis for them.
  Shape ImageShape() const;
  // Reads the time points as further channels: channel c of point t becomes c * time_points + t.
  void FoldTime();

  std::string order = "YX";  // The array's own letters.
  int spatial_rank = 2;
  Extent extent;
  int channels = 1;
  int time_points = 1;
  int time = 0;    // The one that is read.
  int folded = 1;  // How many time points the channels hold.
};

// Checks letters that a user gave for an array, and returns them in upper case. S, as tifffile
// calls a pixel's samples, is C. A file's rows and columns stay what they are.
absl::StatusOr<std::string> CheckAxes(const std::string& letters, const ArrayInfo& info);

}  // namespace gibbs::io

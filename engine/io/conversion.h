#pragma once

#include <string>

#include "engine/core/planes.h"
#include "engine/io/array.h"

namespace gibbs::io {

// How an array's axes are read: the first `spatial_rank` are [[slices x] rows x] columns, and one
// more, if there is one, is channels.
struct Axes {
  Axes() = default;
  Axes(const Shape& shape, int spatial_rank);

  Shape SpatialShape() const;

  int spatial_rank = 2;
  Extent extent;
  int channels = 1;
};

// Copies `count` channels, from `first` on, into planes from channel `to_channel` and row `to_row`.
// Returns whether every sample was kept exactly.
template <class T>
bool CopyToPlanes(const Array& array, const Axes& axes, int first, int count, Planes<T>& planes,
                  int to_channel = 0, int to_row = 0);

// How real values become integers: multiplied by `gain`, rounded and clamped. Only `no_data` itself
// becomes that number; others take its neighbour.
struct Rounding {
  double gain = 1;
  std::optional<double> no_data;
};

// Appends planes as dense samples, channels last; `alpha`, unless empty, is one more channel.
// Returns how many were clamped.
template <class T>
int64_t AppendSamples(const Planes<T>& planes, const Planes<T>& alpha, SampleType type,
                      Rounding rounding, std::string& bytes);

}  // namespace gibbs::io

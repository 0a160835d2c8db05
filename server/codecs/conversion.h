#pragma once

#include <string>

#include "engine/core/planes.h"
#include "server/codecs/array.h"

namespace gibbs {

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

// Appends planes as dense samples, channels last; `alpha`, unless empty, is one more channel. For
// an integer type, values are multiplied by `gain`, rounded and clamped. Returns how many were
// clamped.
template <class T>
int64_t AppendSamples(const Planes<T>& planes, const Planes<T>& alpha, SampleType type, double gain,
                      std::string& bytes);

}  // namespace gibbs

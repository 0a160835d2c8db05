#pragma once

#include <optional>

#include "engine/core/overlapping_tiles.h"
#include "engine/io/axes.h"
#include "engine/io/validity.h"

namespace gibbs::io {

// One time point of an array, in single precision.
struct Picture {
  // Gives the invalid samples and any outliers the values of their surroundings, so that a
  // solver sees nothing of them. `validity` keeps what they held.
  void Conceal();

  Image pixels;  // NaN where they hold the no-data value.
  Image alpha;   // Empty if there is none.
  Validity validity;
  SampleType stored = SampleType::kFloat32;
  Metadata metadata;
};

// `no_data` is usually the array's own.
Picture ToPicture(const Array& array, const Axes& axes, std::optional<long double> no_data);
// Of a part of the array, without its metadata.
Picture ToPicture(const Array& array, Axes axes, std::optional<long double> no_data, Cuboid box);

}  // namespace gibbs::io

#pragma once

#include <algorithm>

#include "engine/core/arithmetic.h"
#include "engine/core/dct.h"

namespace gibbs {

// The channels of a picture are much alike, so restoration works on their orthonormal DCT, one
// component at a time. For RGB these are brightness and two opponent colours.

// Calls `use(channel, weight)` for the channels that make up a component.
template <class Use>
void ForEachPart(int component, int channels, Use use) {
  constexpr int kMostMixed = 32;  // Mixing costs the square of their number.
  const int first = component / kMostMixed * kMostMixed;
  const int count = std::min(kMostMixed, channels - first);
  for (int at = 0; at < count; ++at) use(first + at, DctBasis(count, component - first, at));
}

inline Image ExtractComponent(const Image& image, int component) {
  Image mixed(image.extent(), 1);
  ForEachPart(component, image.channels(),
              [&](int channel, double weight) { AddScaled(image, channel, weight, mixed, 0); });
  return mixed;
}

inline void AddComponent(const Image& change, int component, double factor, Image& image) {
  ForEachPart(component, image.channels(), [&](int channel, double weight) {
    AddScaled(change, 0, factor * weight, image, channel);
  });
}

}  // namespace gibbs

#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "engine/core/arithmetic.h"
#include "engine/core/dct.h"

namespace gibbs::restoration {

// The channels of a picture are much alike, and so are neighbouring slices of a volume. The block
// priors therefore work on their orthonormal DCT, one flat component at a time.
struct Component {
  int channel = 0;  // Its frequency across the channels.
  int slice = 0;    // Its frequency across the slices [first_slice, first_slice + slices).
  int first_slice = 0;
  int slices = 1;

  Image Extract(const Image& image, double factor = 1) const {
    Image mixed({image.width(), image.extent().height}, 1);
    ForEachPart(image, [&](int y, int row, int part, double weight) {
      BlendRow(image.Row(row, part), {factor * weight, 1}, image.width(), mixed.Row(y));
    });
    return mixed;
  }

  // The plain mean of the channels and slices that the component mixes.
  Image Mean(const Image& image) const {
    const int count = std::min(kMostMixed, image.channels()) * slices;
    return Component{0, 0, first_slice, slices}.Extract(image, 1 / std::sqrt(count));
  }

  void Add(const Image& change, double factor, Image& image) const {
    ForEachPart(image, [&](int y, int row, int part, double weight) {
      BlendRow(change.Row(y), {factor * weight, 1}, image.width(), image.Row(row, part));
    });
  }

 private:
  static constexpr int kMostMixed = 32;  // Mixing costs the square of their number.

  template <class Use>
  void ForEachPart(const Image& image, Use use) const {
    const int first = channel / kMostMixed * kMostMixed;
    const int count = std::min(kMostMixed, image.channels() - first);
    const int height = image.extent().height;
    std::vector<double> weights(static_cast<size_t>(count) * slices);
    for (int at = 0; at < count * slices; ++at)
      weights[at] =
          DctBasis(count, channel - first, at % count) * DctBasis(slices, slice, at / count);
    ForEachRow({image.width(), height}, count * slices, [&](int y) {
      for (int at = 0; at < count * slices; ++at)
        use(y, (first_slice + at / count) * height + y, first + at % count, weights[at]);
    });
  }
};

// A volume is cut into slabs of about this many columns' thickness, beyond which slices are no
// longer much alike.
inline int SlabSlices(Spacing spacing) {
  constexpr int kThickness = 8;
  return static_cast<int>(std::clamp<double>(std::round(kThickness / spacing.z), 1, kThickness));
}

// It is cut in two ways, half a slab apart, and the results are averaged.
inline int SlabLayouts(Extent extent, int slab) { return extent.depth > 1 && slab > 1 ? 2 : 1; }

// The components of one of the channels' frequencies, through all the layouts.
inline std::vector<Component> ComponentsOf(Extent extent, int slab, int channel) {
  std::vector<Component> components;
  for (int layout = 0; layout < SlabLayouts(extent, slab); ++layout) {
    for (int start = -layout * slab / 2; start < extent.depth; start += slab) {
      const int first = std::max(0, start);
      const int slices = std::min(extent.depth, start + slab) - first;
      for (int slice = 0; slice < slices; ++slice)
        components.push_back({channel, slice, first, slices});
    }
  }
  return components;
}

}  // namespace gibbs::restoration

#pragma once

#include <cstdint>

#include "engine/core/planes.h"

namespace gibbs::motion {

// For each pixel, a byte for each of eight directions: how much the picture rises that way nearby,
// over the local contrast (as in DAISY, Tola et al. 2010). A patch is four rows of eight pixels'
// bytes, each row in one piece, so two patches are compared in a few vector instructions.
class PatchDescriptors {
 public:
  static constexpr int kDirections = 8;
  static constexpr int kRowBytes = 8 * kDirections;
  static constexpr int kRows = 4;
  static constexpr int kRowStep = 2;

  PatchDescriptors() = default;
  // The picture is grey, from 0 to 255.
  explicit PatchDescriptors(const Image& grey);

  // With the memory of making them.
  static double Bytes(Extent extent) {
    return Image::Bytes({extent.width + 32, extent.height + 8}, 3);
  }

  Extent extent() const { return extent_; }
  // The first row of the patch around a pixel. Beyond the border, the border repeats.
  const uint8_t* Patch(int x, int y) const { return bytes_.Row(y) + ptrdiff_t{kDirections} * x; }
  ptrdiff_t row_distance() const { return kRowStep * bytes_.stride(); }

 private:
  Extent extent_;
  Planes<uint8_t> bytes_;
};

}  // namespace gibbs::motion

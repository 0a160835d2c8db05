#pragma once

#include <cstdint>

#include "engine/core/tiles.h"
#include "engine/stereo/disparity.h"

namespace gibbs::stereo {

// The costs of a part of an image, with each pixel's labels side by side.
class CostVolume {
 public:
  // Labels are padded to whole vectors with kGreatestCost, which no real cost passes.
  static constexpr int kPadding = 32;
  static constexpr int16_t kGreatestCost = 16000;
  // In the units of an MRF's costs and lambda.
  static constexpr float kUnit = 1.0F / 128;

  // Keeps its memory if that is large enough; the costs are then left as they were.
  void Resize(Tile region, int labels) {
    region_ = region;
    labels_ = labels;
    const size_t size = region.size.pixels() * pitch();
    if (costs_.size() >= size) return;
    costs_ = {};
    costs_ = Buffer<int16_t>(size);
  }

  static double Bytes(Extent extent, int labels) {
    return 2.0 * static_cast<double>(extent.pixels()) * RoundUp(labels, kPadding);
  }

  Tile region() const { return region_; }
  Extent extent() const { return region_.size; }
  int labels() const { return labels_; }
  int pitch() const { return RoundUp(labels_, kPadding); }

  int16_t* At(int x, int y) {
    return costs_.data() + (ptrdiff_t{y} * extent().width + x) * pitch();
  }
  const int16_t* At(int x, int y) const {
    return costs_.data() + (ptrdiff_t{y} * extent().width + x) * pitch();
  }

 private:
  Tile region_{};
  int labels_ = 0;
  Buffer<int16_t> costs_;
};

}  // namespace gibbs::stereo

#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/core/planes.h"

namespace gibbs::restoration {

// The layers of a convolutional network. None has a bias. Channel counts are multiples of 16, up to
// kMostFeatures.

inline constexpr int kMostFeatures = 64;

// A view of features, with each pixel's channels side by side. Zeros surround them: one pixel above
// and to the left, and on the other sides one beyond whole blocks of 4 x 4.
class FeatureMap {
 public:
  // Takes Size() values from `memory` on, and writes those zeros.
  FeatureMap(float* memory, Extent extent, int channels);

  static size_t Size(Extent extent, int channels) {
    return static_cast<size_t>(Padded(extent.width)) * Padded(extent.height) * channels;
  }

  // The same memory, with only the first `channels` in use.
  FeatureMap First(int channels) const {
    FeatureMap part = *this;
    part.channels_ = channels;
    return part;
  }

  Extent extent() const { return extent_; }
  int channels() const { return channels_; }
  ptrdiff_t pixel_step() const { return pixel_step_; }
  ptrdiff_t row_step() const { return row_step_; }
  float* At(int y, int x) const { return origin_ + y * row_step_ + x * pixel_step_; }

 private:
  static int Padded(int size) { return RoundUp(size, 4) + 2; }

  Extent extent_;
  int channels_;
  ptrdiff_t pixel_step_;
  ptrdiff_t row_step_;
  float* origin_;
};

// What a layer does with its sums.
enum class LayerEnd { kStore, kRectify, kAdd };

// Applies layers in turn, and takes the weights of each from a sequence of half floats: by tap,
// then input channel, then output channel.
class LayerSequence {
 public:
  void Start(const uint16_t* weights) { next_ = weights; }

  // A correlation with 3 x 3 taps, by Winograd's F(4 x 4, 3 x 3), which needs a quarter of the
  // multiplications (Lavin and Gray 2016).
  void Convolve(const FeatureMap& from, LayerEnd end, const FeatureMap& to);
  // Each pixel of `to` is a linear map of 2 x 2 pixels of `from`.
  void Halve(const FeatureMap& from, const FeatureMap& to);
  // Adds a linear map of each pixel of `from` to 2 x 2 pixels of `to`, whose channels count in
  // raster order as the outputs of one tap.
  void AddDoubled(const FeatureMap& from, const FeatureMap& to);

  // Beyond the features: the matrices of one layer, in Winograd's 36 places.
  static constexpr size_t kMatrixValues = size_t{36} * kMostFeatures * kMostFeatures;

 private:
  const uint16_t* Take(int count);

  const uint16_t* next_ = nullptr;
  Buffer<float> matrices_{kMatrixValues};
};

}  // namespace gibbs::restoration

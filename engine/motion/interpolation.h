#pragma once

#include <absl/functional/function_ref.h>

#include "engine/core/planes.h"

namespace gibbs::motion {

// Samples an image between its pixels by cubic convolution. Beyond the border, the border repeats.
class Interpolator {
 public:
  explicit Interpolator(const Image& image);

  Extent extent() const { return extent_; }
  int channels() const { return padded_.channels(); }

  // Writes every channel's values at the points (xs[i], ys[i]) to a row of `to`.
  void SampleRow(const float* xs, const float* ys, Image& to, int row) const;

  // Fills a row's positions.
  using Positions = absl::FunctionRef<void(int row, float* xs, float* ys)>;

  // `inside`, unless null, is set to 1 where the position is within the image, and else to 0.
  Image Sample(Extent extent, Positions positions, Image* inside = nullptr) const;

  // The values at (x + u, y + v), where `flow` has the channels u and v.
  Image Warp(const Image& flow, Image* inside = nullptr) const;

  static double Bytes(Extent extent, int channels) {
    return Image::Bytes({extent.width + 4, extent.height + 4}, channels);
  }

 private:
  Extent extent_;
  Image padded_;
};

}  // namespace gibbs::motion

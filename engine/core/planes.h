#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>

#include "engine/core/buffer.h"
#include "engine/core/cancellation.h"

namespace gibbs {

// The size of an image (depth 1) or a volume. Rows are numbered through all slices.
struct Extent {
  int width = 0;
  int height = 0;
  int depth = 1;

  int rows() const { return height * depth; }
  int64_t pixels() const { return int64_t{width} * height * depth; }
  bool operator==(const Extent&) const = default;
};

// The distances between rows and between slices, as multiples of that between columns.
struct Spacing {
  double y = 1;
  double z = 1;

  bool operator==(const Spacing&) const = default;
};

// A position in an image or a volume, or a step between two.
struct Point {
  int x = 0;
  int y = 0;
  int z = 0;
};

// "pixel (x, y)" or "voxel (x, y, z)", for messages.
inline std::string PixelName(Extent extent, int row, int x) {
  const std::string start = std::to_string(x) + ", " + std::to_string(row % extent.height);
  if (extent.depth == 1) return "pixel (" + start + ")";
  return "voxel (" + start + ", " + std::to_string(row / extent.height) + ")";
}

// Channels of equal extent. The channels of one row follow each other, `stride()` apart. Each is
// aligned and followed by at least one element of padding, so kernels load whole vectors and may
// look one pixel past either end. Everything starts at zero.
template <class T>
class Planes {
 public:
  Planes() = default;
  Planes(Extent extent, int channels)
      : extent_(extent),
        channels_(channels),
        stride_(Stride(extent.width)),
        values_(stride_ * channels * extent.rows()) {}

  // Memory that planes of this size take. A double, since absurd sizes must not overflow.
  static double Bytes(Extent extent, int channels) {
    return static_cast<double>(Stride(extent.width) * sizeof(T)) * channels * extent.rows();
  }

  Extent extent() const { return extent_; }
  int width() const { return extent_.width; }
  int rows() const { return extent_.rows(); }
  int channels() const { return channels_; }
  ptrdiff_t stride() const { return stride_; }
  bool empty() const { return channels_ == 0; }

  T* Row(int row, int channel = 0) { return values_.data() + Offset(row, channel); }
  const T* Row(int row, int channel = 0) const { return values_.data() + Offset(row, channel); }

  Planes Clone() const {
    Planes copy(extent_, channels_);
    CopyBytes(values_.data(), values_.size() * sizeof(T), copy.values_.data());
    return copy;
  }

 private:
  static ptrdiff_t Stride(int width) {
    return RoundUp<ptrdiff_t>(ptrdiff_t{width} + 1, kVectorBytes / sizeof(T));
  }
  ptrdiff_t Offset(int row, int channel) const {
    return (ptrdiff_t{row} * channels_ + channel) * stride_;
  }

  Extent extent_;
  int channels_ = 0;
  ptrdiff_t stride_ = 0;
  Buffer<T> values_;
};

using Image = Planes<float>;

// A class, a disparity or a mask's value at each pixel.
using Label = uint16_t;
using Labeling = Planes<Label>;

// Every n-th pixel of the middle slice, at most `side` a side and 3 channels, mapped by `convert`.
template <class T, class Convert>
Image Thumbnail(const Planes<T>& planes, Convert convert, int side = 256) {
  const Extent full = planes.extent();
  const int step = DivideRoundingUp(std::max(full.width, full.height), side);
  Image small({DivideRoundingUp(full.width, step), DivideRoundingUp(full.height, step)},
              std::min(planes.channels(), 3));
  for (int y = 0; y < small.rows(); ++y) {
    for (int channel = 0; channel < small.channels(); ++channel) {
      const T* source = planes.Row(full.depth / 2 * full.height + y * step, channel);
      for (ptrdiff_t x = 0; x < small.width(); ++x)
        small.Row(y, channel)[x] = convert(source[x * step]);
    }
  }
  return small;
}

inline Image LabelThumbnail(const Labeling& labeling) {
  return Thumbnail(labeling, [](Label label) { return static_cast<float>(label); });
}

}  // namespace gibbs

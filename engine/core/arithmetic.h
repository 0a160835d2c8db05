#pragma once

#include <algorithm>

#include "engine/core/parallel.h"
#include "engine/core/planes.h"

namespace gibbs {

// An update in place: to = keep * to + factor * from.
struct Blend {
  double factor = 1;
  double keep = 0;
};

inline constexpr Blend kAdd{1, 1};
inline constexpr Blend kSubtract{-1, 1};

void BlendRow(const float* from, Blend blend, int width, float* to);

// Blends one channel into another of the same extent.
void BlendChannel(const Image& from, int from_channel, Blend blend, Image& to, int to_channel);

// Blends the channels that both have, in one row, or in a range that is by default all.
void BlendInto(const Image& from, Blend blend, Image& to, int row);
void BlendInto(const Image& from, Blend blend, Image& to, RowRange rows = {});

inline void Scale(Image& image, double factor) { BlendInto(image, {factor}, image); }

// The inner product, over the channels that both have.
double Dot(const Image& a, const Image& b, int row);
double Dot(const Image& a, const Image& b);

// The mean of all channels.
double Mean(const Image& image);

// Replaces every value v with `change(v)`.
template <class Change>
void Transform(Image& image, Change change) {
  ForEachRow(image.extent(), image.channels(), [&](int row) {
    for (int channel = 0; channel < image.channels(); ++channel) {
      float* values = image.Row(row, channel);
      std::transform(values, values + image.width(), values, change);
    }
  });
}

// The mean over the channels.
Image Brightness(const Image& image);

}  // namespace gibbs

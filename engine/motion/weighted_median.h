#pragma once

#include "engine/core/planes.h"

namespace gibbs::motion {

struct MedianWindow {
  int radius = 2;
  int sparsity = 1;  // One neighbour in so many is looked at.
  // A neighbour's weight falls as a Gaussian of its distance, and of that of its colour.
  float spatial_deviation = 7;
  float colour_deviation = 7;
};

// Replaces each value with the median of those around it, weighted by how alike they are in `guide`
// and by their `trust`. Edges then move to those of the guide.
Image WeightedMedian(const Image& values, const Image& guide, const Image& trust,
                     const MedianWindow& window);

// The plain median of each 3 x 3 pixels.
Image Median3x3(const Image& values);

}  // namespace gibbs::motion

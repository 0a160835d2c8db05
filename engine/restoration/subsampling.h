#pragma once

#include <vector>

#include "engine/core/jpeg_content.h"

namespace gibbs::restoration {

// Between flat planes and their means over blocks of pixels.

// The mean of each sample's pixels, with the last row and column repeated beyond the image.
Image Subsample(const Image& full, int channel, Subsampling by, Extent extent);

// Of the first channel, with just enough samples.
inline Image Subsample(const Image& full, int factor) {
  return Subsample(full, 0, {factor, factor},
                   {DivideRoundingUp(full.width(), factor), DivideRoundingUp(full.rows(), factor)});
}

// A row of `small` at full size, interpolated linearly between the centres of its samples.
void EnlargeRow(const Image& small, Subsampling by, int row, std::vector<float>& full);

// full += the enlarged `small`.
void AddEnlarged(const Image& small, Subsampling by, Image& full);

}  // namespace gibbs::restoration

#pragma once

#include <cstdint>

#include "engine/core/planes.h"

namespace gibbs::stereo {

// What matching uses of one picture, a byte each.
struct StereoView {
  // The census is a bit for each of 5 x 5 neighbours, two columns apart: whether it is the darker.
  // Slopes are 128 plus the difference of two neighbours, in quarters of a grey level.
  enum Feature { kCensus = 0, kAcross = 3, kDown, kFeatures };

  StereoView() = default;
  // The picture has 1 or 3 channels, from 0 to 255.
  explicit StereoView(const Image& picture);

  // Making it takes 8 more bytes a pixel for a while.
  static double Bytes(Extent extent) { return Planes<uint8_t>::Bytes(extent, kFeatures + 2); }

  Planes<uint8_t> features;
  // The greatest step of a colour to the right and down, after a 3 x 3 median.
  Planes<uint8_t> edges;
};

}  // namespace gibbs::stereo

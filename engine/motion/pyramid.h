#pragma once

#include <cmath>
#include <vector>

#include "engine/core/planes.h"

namespace gibbs::motion {

// Smoothed, with pixel i at the original's 2 i.
Image Halved(const Image& image);

// The image and its halves, so many in all.
std::vector<Image> Pyramid(Image image, int levels);

// The most levels whose shorter side is at least `least_side`; at least one.
int PyramidLevels(Extent extent, int least_side);

// A level's JobShare, when so many finer ones follow and each takes three times as long as the
// last.
inline double LevelShare(int finer) { return 2 / (std::pow(3, finer + 1) - 1); }

Image GaussianSmoothed(const Image& image, double deviation);

// The image's brightness, with mean 0 and, unless it is flat, deviation 1. Outliers move neither,
// and are clipped.
Image StandardGrey(const Image& image);

}  // namespace gibbs::motion

#pragma once

#include <span>
#include <vector>

#include "engine/restoration/noise/cells.h"

namespace gibbs::restoration {

// A camera smooths flat places, sharpens edges and compresses the result. Its noise is then neither
// Gaussian nor steady, and far weaker in the flattest cells than anywhere else. White noise of a
// variance that is predicted from the power of all cells stands in for it.

// That variance in the first component, from the cells `among` of the mean of `channels` channels.
// It is small for a clean picture.
float ProcessedVariance(const Cells& brightness, const std::vector<int>& among, int channels,
                        double white);

// The value of white: the `usual` magnitude, or 255 steps if the values are evenly spaced and dark.
double WhiteLevel(const Image& image, const Image& weights, double usual);

// What that is multiplied by at each scale, in the first component or in the others.
std::span<const float> ProcessedShares(bool first);

// What lambda is multiplied by, since such noise has heavy tails.
inline constexpr double kProcessedLambdaGain = 2.2;

}  // namespace gibbs::restoration

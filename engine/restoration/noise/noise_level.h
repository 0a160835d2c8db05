#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "engine/core/planes.h"

namespace gibbs::restoration {

struct NoiseLevel {
  // The standard deviation of white Gaussian noise; the root mean square over channels.
  double sigma = 0;
  // The mean over 8 x 8 blocks of the root mean square of their coarse detail, noise included.
  double detail = 0;

  // The weight of least error for total variation on a grey photograph: its share of sigma grows as
  // noise comes to dominate the detail.
  double TvWeight() const {
    return sigma == 0 ? 0 : 0.88 * sigma * std::sqrt(sigma / std::max(sigma, detail));
  }

  // The given sigma or this one; but no model is so exact that far less should be assumed.
  double Usable(std::optional<double> given, double magnitude) const {
    return std::max({given.value_or(sigma), 2e-3 * detail, 1e-5 * magnitude, 1e-30});
  }
};

// What that weight is multiplied by when so many channels share a norm, or each axis has its own.
inline double JointGain(int channels, bool by_axis) {
  return std::pow(channels, 0.35) * (by_axis ? 0.85 : 1);
}

// Takes the DCT of a sample of 8 x 8 blocks, picks those with the least coarse detail, and measures
// their fine detail. White noise is independent in the two bands, so the choice does not bias it.
// Values of weight 0, if there are weights, have been filled in and carry no noise.
NoiseLevel EstimateNoise(const Image& image, const Image& weights = {});

// The ratio of variance to mean: the value of one count under Poisson noise.
double EstimateGain(const Image& image, const Image& weights, double magnitude);

}  // namespace gibbs::restoration

#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "engine/restoration/blocks/block_noise.h"

namespace gibbs::restoration {

// What a job needs of the noise if its data term takes it as white.
struct NoiseLevel {
  // Fitted for least error on photographs.
  static constexpr double kTvWeight = 0.88;

  // The deviation of white noise, or of the white noise that is as strong at the middle
  // frequencies; the root mean square over channels.
  double sigma = 0;
  // The mean over 8 x 8 blocks of the root mean square of their coarse detail, noise included.
  double detail = 0;

  // The weight of least error for total variation on a grey photograph: its share of sigma grows as
  // noise comes to dominate the detail.
  double TvWeight() const {
    return sigma == 0 ? 0 : kTvWeight * sigma * std::sqrt(sigma / std::max(sigma, detail));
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

// By spectrum_fit.h, for each channel. Values of weight 0, if there are weights, have been filled
// in and carry no noise.
NoiseLevel EstimateNoise(const Image& image, const Image& weights = {});

// Counts that a camera has scaled and offset have the variance gain (value - baseline). Read noise
// lowers that baseline by its variance over the gain.
struct CountScale {
  double gain = 1;
  double baseline = 0;
};

// The line through the image's VarianceCurve. What is given is kept.
CountScale EstimateCountScale(const Image& image, const Image& weights, double magnitude,
                              std::optional<double> gain, std::optional<double> baseline);

// The ratio of variance to mean: the value of one count, where there is no baseline.
double EstimateGain(const Image& image, const Image& weights, double magnitude);

// The deviation in each part of the complex values whose magnitudes the image has.
double EstimateRicianSigma(const Image& image, const Image& weights);

// The spectrum of steady noise with heavy tails, such as the logarithm of speckle, pooled over the
// channels.
Spectrum EstimateSteadySpectrum(const Image& image, const Image& weights);

}  // namespace gibbs::restoration

#pragma once

#include <optional>
#include <vector>

#include "engine/core/magnitude.h"
#include "engine/restoration/noise/variance_curve.h"

namespace gibbs::restoration {

// The model of additive noise that is estimated from an image. A DCT coefficient of a component
// (blocks/components.h) at some scale has the variance
//
//   sigma^2 spectra[component][scale][frequency] gain(brightness around the block).
struct NoiseProfile {
  // The deviation at a pixel, as a root mean square over the channels and the unclipped places.
  double sigma = 0;
  // By frequency across the channels; then for the image, its means over 2 x 2 pixels, and so on.
  // White noise needs only the first scale.
  std::vector<std::vector<Spectrum>> spectra;
  // In the image's units of brightness. Without knots the gain is 1.
  VarianceCurve gain;

  // A camera has smoothed, sharpened and compressed the noise, so that it is strongest beside edges
  // and cannot be measured in flat places. The profile is then of the noise that stands in for it.
  bool processed = false;

  // Set if white noise of one deviation was clipped to this range. An end without clipping is
  // infinite.
  std::optional<ValueRange> clipped;

  // Values of weight 0, if there are weights, have been filled in and carry no noise.
  static NoiseProfile Of(const Image& image, const Image& weights = {});

  // Makes `sigma` the given one. A smaller one scales the model, and a larger adds white noise.
  void SetSigma(double given);

  // The deviation of the white noise that is as strong at the middle frequencies, where priors
  // decide between noise and detail.
  double WhiteEquivalent() const;
};

}  // namespace gibbs::restoration

#pragma once

#include <functional>
#include <optional>

#include "engine/restoration/noise/noise_options.h"
#include "engine/restoration/observation.h"

namespace gibbs::restoration {

struct NoisyValues {
  Image values;   // With their holes filled.
  Image weights;  // Empty, or 0 for missing values and 1 for known ones.
};

struct NoisyScene {
  Observation observation;
  std::optional<double> sigma;
  NoiseModel noise;  // With its parameter.

  // Set if the unknown is a function of the intensity, in which the noise has a steady deviation.
  std::function<void(Image&)> to_intensity;
};

// Measures the noise, and states the data term that it implies.
absl::StatusOr<NoisyScene> ObserveNoise(NoisyValues noisy, const DenoiseOptions& options,
                                        Method method, RunControl& control);

}  // namespace gibbs::restoration

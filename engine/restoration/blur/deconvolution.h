#pragma once

#include <vector>

#include "engine/restoration/blur/exposure.h"
#include "engine/restoration/noise/noise_level.h"
#include "engine/restoration/options.h"

namespace gibbs::restoration {

// All that is known of how an image was blurred and recorded.
struct BlurModel {
  std::vector<Image> kernels;  // Of one size and with sums of 1, for the cells of the grid.
  Extent grid{1, 1};
  Exposure exposure;
  NoiseLevel noise;        // Its sigma is above 0.
  float magnitude = 1;     // Of the image's large values.
  double white_share = 1;  // Of that sigma, what is noise and not the model's error.
};

// Restores an image under that model. A large one with one kernel is restored in tiles.
absl::StatusOr<RestorationResult> Deconvolve(const Image& blurred, const Image& known,
                                             const BlurModel& model,
                                             const RestorationOptions& options, Method method,
                                             RunControl& control);

// The brightness of the part of a flat image that has the most edges, up to `side` pixels a side.
Image BusiestPart(const Image& blurred, int side, std::optional<float> white);

// 1 or the 2.2 of photographs: the one under which a busy part of the image reaches the lower
// energy.
double ChooseGamma(const Image& blurred, const BlurModel& model, const RunControl& control);

// An upper bound on the memory of either, the result included.
double DeconvolveBytes(Space observed, Extent kernel, Extent grid,
                       const RestorationOptions& options, Method method);

}  // namespace gibbs::restoration

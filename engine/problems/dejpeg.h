#pragma once

#include <vector>

#include "engine/core/jpeg_content.h"
#include "engine/core/status.h"
#include "engine/restoration/options.h"

namespace gibbs {

struct DejpegOptions {
  RestorationOptions restoration;
  double strength = 1;  // Multiplies the noise that the tables imply.
};

absl::StatusOr<Method> DejpegMethod(const DejpegOptions& options);

// The result is grey or RGB, from 0 to 255, and its sigma that of the first component.
//
// A block prior treats quantisation as Gaussian noise, removes it, and returns each coefficient to
// the central part of its interval; subsampled components take their fine detail from the first.
// Its energy is that of the denoising. Other priors act on all components at full size, with the
// data term of jpeg_fidelity.h.
absl::StatusOr<RestorationResult> Dejpeg(const JpegContent& content, const DejpegOptions& options,
                                         RunControl& control);

// An upper bound on the memory of the content and of all that Dejpeg allocates.
double DejpegBytes(Extent extent, int components, const DejpegOptions& options, Method method);

}  // namespace gibbs

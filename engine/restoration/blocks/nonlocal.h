#pragma once

#include "engine/core/planes.h"

namespace gibbs::restoration {

// Improves an estimate with the image's repeats. Each pixel moves towards the mean of the noisy
// pixels within `radius` whose 3 x 3 patches in the estimate are like its own, and the further the
// more there are. Both images have one channel, in units of the noise's standard deviation.
// `gains`, unless empty, multiplies the noise's variance at each pixel.
Image RefineByRepeats(const Image& noisy, const Image& estimate, const Image& gains, int radius);

}  // namespace gibbs::restoration

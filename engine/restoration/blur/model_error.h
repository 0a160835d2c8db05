#pragma once

#include <optional>

#include "engine/core/planes.h"

namespace gibbs::restoration {

// The deviation of the white noise that would explain what a blur cannot. A blurred picture has
// nothing but noise at the frequencies that the kernel wipes out. Anything more shows that the
// kernel is inexact, and would come back as ringing. `grey` is a part of the picture, a few times
// as large as the kernel. The surroundings of values clipped at `white` are left out.
double UnexplainedDeviation(const Image& grey, const Image& kernel, std::optional<float> white);

}  // namespace gibbs::restoration

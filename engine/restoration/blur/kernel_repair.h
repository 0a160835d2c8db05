#pragma once

#include <vector>

#include "engine/core/planes.h"
#include "engine/core/status.h"

namespace gibbs::restoration {

// Makes a kernel from a file ready for use. One that is wrapped around its corner, as for the DFT,
// is centred; a background level that it sits on is taken off; and it is scaled to a sum of 1.
absl::Status RepairKernel(Image& kernel);

// Removes the blank margins that all share, which would only add unknowns. The centre stays put.
void TrimKernels(std::vector<Image>& kernels);

// Without its smallest entries, which in a measured kernel are most of them. Empty if few would go,
// or if its factors are cheaper still.
Image SketchKernel(const Image& kernel);

}  // namespace gibbs::restoration

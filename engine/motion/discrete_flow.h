#pragma once

#include "engine/motion/exposure.h"
#include "engine/motion/flow_model.h"

namespace gibbs::motion {

// Gives each pixel one of the window's vectors. It pays the mismatch of mismatch.h, and
// neighbours pay lambda min(|du| + |dv|, 4), weighted down at the picture's edges.
absl::StatusOr<DiscreteFlow> SolveDiscreteFlow(const PicturePair& pair, FlowWindow window,
                                               double lambda, const MrfOptions& options,
                                               RunControl& control);

// An upper bound on its memory, its result included.
double DiscreteFlowBytes(Extent extent, int channels, FlowWindow window, const MrfOptions& options);

}  // namespace gibbs::motion

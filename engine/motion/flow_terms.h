#pragma once

#include "engine/core/planes.h"
#include "engine/motion/flow_model.h"

namespace gibbs::motion {

// The data term, linearised about a flow, in the form that a primal step of flow_steps.h takes.
inline constexpr int kDataChannels = 5;

struct FlowPair {
  const Image& first;
  const Image& warped;  // The second picture, moved by the flow.
  const Image& inside;  // 0 where that left the picture.
  const Image& flow;
};

// Sets `terms` for primal steps of this length, and returns the data energy of the flow. A
// quadratic q gives the matrix A = (1 + step Hessian)^-1 as xx, xy and yy, and then -A step grad
// q(0). kTvL1 gives r's slopes, its value at w = 0, and 1 / |slopes|^2.
double LinearizeData(FlowModel model, const FlowPair& pair, float step, Image& terms);

// The prior's weight at each pixel, as a share of lambda.
Image EdgeWeights(FlowModel model, const Image& picture);

// Near 0 where a pixel seems hidden in the second picture, since the flow converges or r is large;
// else near 1 (Sand and Teller 2008).
Image Visibility(const FlowPair& pair);

}  // namespace gibbs::motion

#pragma once

#include "engine/restoration/frames/sampling.h"

namespace gibbs::restoration {

// Sampling() for frames that move in any smooth way. `positions` has the size of a frame, and for
// frame f the channels 2f and 2f + 1: where the first frame has each pixel's centre. Those beyond
// the first frame are moved onto its border. A pixel's footprint is not turned or stretched.
variational::Operator WarpedSampling(const Camera& camera, Image positions, int channels);

// An upper bound on its memory, with the positions.
double WarpedSamplingBytes(const Camera& camera, int frames, Space frame);

}  // namespace gibbs::restoration

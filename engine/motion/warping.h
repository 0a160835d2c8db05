#pragma once

#include "engine/core/driver.h"
#include "engine/core/overlapping_tiles.h"
#include "engine/motion/exposure.h"
#include "engine/motion/flow_terms.h"

namespace gibbs::motion {

struct WarpingOptions {
  FlowModel model = FlowModel::kRobust;
  double lambda = 1;
  Effort effort = Effort::kDefault;
  // Starts from patches that are searched over the whole picture, so that motion may be of any
  // size, and keeps their zoom and slant. Otherwise it starts from `initial`, or from no motion.
  bool search = false;
  const Image* initial = nullptr;
  uint64_t seed = 0;
  double tile_bytes = kTileBytes;
};

struct WarpingResult {
  Image flow;  // u and v.
  SolveSummary summary;
};

// Minimises a variational flow energy from coarse to fine. At each level the second picture is
// warped by the flow and the energy linearised, several times, with a median filter in between
// (Sun, Roth and Black 2014). The energy is that of the finest level that is solved.
WarpingResult SolveByWarping(const PicturePair& pair, const WarpingOptions& options,
                             RunControl& control);

// An upper bound on its memory, its result included.
double WarpingBytes(Extent extent, int channels, double tile_bytes = kTileBytes);

}  // namespace gibbs::motion

#pragma once

#include <vector>

#include "engine/motion/exposure.h"
#include "engine/mrf/solve.h"

namespace gibbs::motion {

// The vectors (i, j) * step, for whole i and j from -radius to radius.
struct FlowWindow {
  int radius = 5;
  double step = 1;

  int side() const { return 2 * radius + 1; }
  int labels() const { return side() * side(); }
};

struct DiscreteFlow {
  Image flow;
  std::vector<MrfSolver> solvers;
  SolveSummary summary;
};

// Gives each pixel one of the window's vectors. It pays the mismatch of mismatch.h, and
// neighbours pay lambda min(|du| + |dv|, 4), weighted down at the picture's edges.
absl::StatusOr<DiscreteFlow> SolveDiscreteFlow(const PicturePair& pair, FlowWindow window,
                                               double lambda, const MrfOptions& options,
                                               RunControl& control);

// An upper bound on its memory, its result included.
double DiscreteFlowBytes(Extent extent, int channels, FlowWindow window, const MrfOptions& options);

}  // namespace gibbs::motion

// Part of the public API.
namespace gibbs {
using motion::DiscreteFlow;
using motion::FlowWindow;
}  // namespace gibbs

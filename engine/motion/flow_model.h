#pragma once

#include <vector>

#include "engine/mrf/solve.h"

namespace gibbs::motion {

// The energies of a flow w = (u, v). Pictures span 0 to 255, and r is a channel of the second
// picture at x + w less the first at x. In the order of the API's FlowModel.
enum class FlowModel {
  // Robust penalties of r and of its gradient, each over the local contrast so that it counts
  // pixels (Zimmer, Bruhn and Weickert 2011), plus lambda TV(w), weighted down at edges.
  kRobust = 1,
  kHornSchunck,  // r^2 / 2 + lambda |grad w|^2 / 2
  kTvL1,         // |r| + lambda (|grad u| + |grad v|)
  kDiscrete,     // Each pixel takes one vector of a FlowWindow.
};

// The vectors (i, j) * step, for whole i and j from -radius to radius.
struct FlowWindow {
  int radius = 5;
  double step = 1;

  int side() const { return 2 * radius + 1; }
  int labels() const { return side() * side(); }
};

struct DiscreteFlow {
  Image flow;  // u and v.
  std::vector<MrfSolver> solvers;
  SolveSummary summary;
};

}  // namespace gibbs::motion

// Part of the public API.
namespace gibbs {
using motion::DiscreteFlow;
using motion::FlowModel;
using motion::FlowWindow;
}  // namespace gibbs

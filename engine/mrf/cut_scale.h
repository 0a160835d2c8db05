#pragma once

#include "engine/mrf/model.h"

namespace gibbs::mrf {

// How a model's costs become the integer capacities of a cut.
struct CutScale {
  int capacity_bytes = 8;
  double scale = 1;
  // Scaled. No edge costs more, and a forbidden pair costs this.
  double edge_limit = 0;
  // Scaled. A node that gains this much from a choice makes it whatever its neighbours do.
  double gain_limit = 0;
  // An upper bound on the energy that rounding can hide: 0 for integer costs.
  double slack = 0;
};

// The narrowest capacities of at least `least_bytes` that cannot overflow and keep integer costs
// exact, and others to a millionth of their typical differences or to the model's own resolution.
CutScale ChooseCutScale(const Model& model, int least_bytes);

}  // namespace gibbs::mrf

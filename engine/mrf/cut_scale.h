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
  bool exact = false;  // No finite cost is rounded or clamped.
};

// The narrowest capacities of at least `least_bytes` that cannot overflow and keep integer costs
// exact, and others to a millionth of their typical differences or to the model's own resolution.
CutScale ChooseCutScale(const Model& model, int least_bytes);

// Each term less its minimum is only ever rounded or clamped downwards. This is what that takes
// from the energy of a labeling of two labels. For the minimum cut, the rest is a lower bound.
double RoundingLoss(const Model& model, const CutScale& scale, const Labeling& labeling);

}  // namespace gibbs::mrf

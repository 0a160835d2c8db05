#pragma once

#include <memory>

#include "engine/restoration/observation.h"
#include "engine/restoration/options.h"
#include "engine/variational/group_penalty.h"

namespace gibbs {

// An observation joined with any prior but the block ones.
struct Regularized {
  Energy energy;
  std::shared_ptr<GroupPenalty> penalty;  // The prior's.
  Image x;                                // The start.
};

// The potential, delta and weight, in the observation's units, without groups. It writes lambda and
// delta, in the input's units, to `result`.
GroupTerms ChooseTerms(const Observation& observation, const RestorationOptions& options,
                       Method method, RestorationResult& result);

Regularized Regularize(const Observation& observation, const RestorationOptions& options,
                       Method method, GroupTerms terms);

// The data term and the constraint, without a prior, on the image that `readout` makes of the
// unknown.
Energy DataEnergy(const Observation& observation, const Operator& readout);

int ReweightingRounds(const RestorationOptions& options, Method method);

}  // namespace gibbs

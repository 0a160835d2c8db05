#pragma once

#include <memory>

#include "engine/restoration/observation.h"
#include "engine/restoration/options.h"
#include "engine/variational/penalties/group_penalty.h"

namespace gibbs::restoration {

// An observation joined with any prior but the block ones.
struct Regularized {
  variational::Energy energy;
  std::shared_ptr<variational::GroupPenalty> penalty;  // The prior's.
  Image x;                                             // The start.
};

// The potential, delta and weight, in the observation's units, without groups. It writes lambda and
// delta, in the input's units, to `result`.
variational::GroupTerms ChooseTerms(const Observation& observation,
                                    const RestorationOptions& options, Method method,
                                    RestorationResult& result);

Regularized Regularize(const Observation& observation, const RestorationOptions& options,
                       Method method, variational::GroupTerms terms);

// The data term and the constraint, without a prior, on the image that `readout` makes of the
// unknown.
variational::Energy DataEnergy(const Observation& observation,
                               const variational::Operator& readout);

int ReweightingRounds(const RestorationOptions& options, Method method);

}  // namespace gibbs::restoration

#pragma once

#include "engine/motion/flow_terms.h"
#include "engine/variational/solvers/wavefront.h"

namespace gibbs::motion {

// The prior of a flow.
struct FlowPrior {
  FlowModel model;
  float lambda;
  Image weights;

  // The length of a primal step that suits it.
  float step() const;

  double Energy(const Image& flow) const;
};

// Primal-dual iterations on the linearised energy. The wavefront's primal is the flow.
void IterateFlow(const FlowPrior& prior, const Image& terms, int iterations,
                 variational::Wavefront& wavefront);

}  // namespace gibbs::motion

#pragma once

#include "engine/motion/flow_terms.h"
#include "engine/variational/solvers/wavefront.h"

namespace gibbs::motion {

// The prior of a flow.
struct FlowPrior {
  FlowModel model;
  float lambda;
  Image weights;
  // Unless empty, the gradient that costs nothing, so that zoom and slant are kept: u's across and
  // down, then v's. It is zero across the last column and row.
  Image slopes;

  // The length of a primal step that suits it.
  float step() const;

  double Energy(const Image& flow) const;
};

// Primal-dual iterations on the linearised energy. The wavefront's primal is the flow.
void IterateFlow(const FlowPrior& prior, const Image& terms, int iterations,
                 variational::Wavefront& wavefront);

}  // namespace gibbs::motion

#pragma once

#include <memory>

#include "engine/variational/solvers/energy.h"

namespace gibbs::tomography {

// Lowers the Poisson cost of H x + background, for an H without negative entries, by the
// multiplicative steps x *= H'(counts / (H x + background)) / H'1 of Richardson and Lucy. They are
// extrapolated in the logarithm (Biggs and Andrews 1997), so n steps do the work of about n^2 / 8,
// and x stays above 0. There is no prior: stopping early is what holds the noise back.
//
// `known` is empty, or 0 for counts that are missing and 1 for the others. x is set to a flat
// start; after each measurement it is the scene of least cost so far. All must outlive the solver.
struct PoissonCounts {
  variational::LinearOperator& blur;
  const Image& counts;
  const Image& known;
  float background = 0;
  double gain = 1;  // The unit of the energy and of previews.
};

std::unique_ptr<Solver> RichardsonLucy(const PoissonCounts& data, Image& x);

}  // namespace gibbs::tomography

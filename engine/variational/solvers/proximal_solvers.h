#pragma once

#include <memory>

#include "engine/variational/solvers/energy.h"

namespace gibbs::variational {

// The primal-dual method of Chambolle and Pock (2011, algorithm 1), for any convex energy.
std::unique_ptr<Solver> PrimalDual(const Energy& energy, Image& x);

// FISTA (Beck and Teboulle 2009) with restarts, for a convex energy whose data term is smooth. A
// term with corners behind an operator has its proximal map found by dual steps.
std::unique_ptr<Solver> Fista(const Energy& energy, Image& x);

}  // namespace gibbs::variational

#pragma once

#include <memory>

#include "engine/variational/penalties/potential.h"
#include "engine/variational/solvers/energy.h"

namespace gibbs::variational {

// Solvers that alternate between auxiliary variables, found pixel by pixel, and a quadratic problem
// for the image. A data term that is not Gaussian, and a constraint, are split off as in ADMM.

// The alternating direction method of multipliers, for any convex energy.
std::unique_ptr<Solver> Admm(const Energy& energy, Image& x);

// The multiplicative and additive half-quadratic methods (Charbonnier et al. 1994, 1997), for a
// smooth prior. With Gaussian data and no constraint, no iteration raises the energy.
std::unique_ptr<Solver> Artur(const Energy& energy, Image& x);
std::unique_ptr<Solver> Legend(const Energy& energy, Image& x);

// ARTUR, while `potential`, the prior's own, goes from an eased form to itself over `stages`
// iterations: by widening (Blake and Zisserman 1987), or by temperature.
std::unique_ptr<Solver> GraduatedNonConvexity(const Energy& energy, Image& x, Potential& potential,
                                              int stages);
std::unique_ptr<Solver> MeanFieldAnnealing(const Energy& energy, Image& x, Potential& potential,
                                           int stages);

}  // namespace gibbs::variational

#include "engine/variational/solvers/strips.h"

#include <gtest/gtest.h>

#include <memory>

#include "engine/variational/operators/differences.h"
#include "engine/variational/penalties/fidelity.h"
#include "engine/variational/penalties/group_penalty.h"
#include "engine/variational/solvers/alternation.h"
#include "engine/variational/solvers/proximal_solvers.h"
#include "tests/support/scenes.h"

namespace gibbs::variational {
namespace {

using MakeSolver = std::unique_ptr<Solver> (*)(const Energy&, Image&);

// An adjoint's adjoint is the same map, but does not tell its reach.
Image Solve(const Image& noisy, Potential::Kind potential, MakeSolver make, bool banded) {
  const Space space = Space::Of(noisy);
  const Operator gradient = GradientOperator(space);
  const Energy energy{
      .data = {Identity(space), std::make_shared<Fidelity>(Observed{.values = noisy.Clone()})},
      .prior = {banded ? gradient : Adjoint(Adjoint(gradient)),
                std::make_shared<GroupPenalty>(
                    GroupTerms{.potential = {potential},
                               .weight = 0.5,
                               .groups = {{.count = gradient->range().channels}}})},
      .readout = Identity(space)};
  EXPECT_EQ(Strips(space, energy.Terms()).several(), banded);
  Image x = noisy.Clone();
  RunControl control;
  Drive(*make(energy, x), {.max_iterations = 7, .measure_interval = 7}, "", control);
  return x;
}

TEST(Strips, GiveTheResultOfWholePasses) {
  using enum Potential::Kind;
  for (const Extent extent : {Extent{1100, 1000}, {3000, 3, 130}}) {
    const Image noisy = WhiteNoise(extent, 1, 1);
    const auto gap = [&](Potential::Kind potential, MakeSolver make) {
      return RootMeanSquare(Solve(noisy, potential, make, true),
                            Solve(noisy, potential, make, false));
    };
    EXPECT_EQ(gap(kAbsolute, PrimalDual), 0);
    EXPECT_LT(gap(kAbsolute, Fista), 1e-6);
    EXPECT_LT(gap(kHuber, Fista), 1e-6);
    EXPECT_LT(gap(kHuber, Artur), 2e-4);  // Each strip chooses its own steps.
  }
}

}  // namespace
}  // namespace gibbs::variational

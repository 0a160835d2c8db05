#pragma once

#include "engine/core/driver.h"
#include "engine/variational/solvers/tv_kernels.h"
#include "engine/variational/solvers/wavefront.h"

namespace gibbs::variational {

// Minimises 1/2 |u - f|^2 + lambda TV(u) by the accelerated primal-dual method of Chambolle and
// Pock (2011, algorithm 2). The dual variable p gives a lower bound, and so a duality gap.
class PrimalDualTv final : public Solver {
 public:
  // `noisy` must outlive the solver; lambda > 0.
  PrimalDualTv(const Image& noisy, TvNorm norm, double lambda);

  // An upper bound on the memory that the solver allocates, its result included.
  static double Bytes(Extent extent, int channels);

  int Step(int most) override;
  Measurement Measure() override;
  Measurement MeasureStart() override;
  Image Preview() const override;

  Image TakeSolution() &&;

 private:
  const Image& noisy_;
  double lambda_;
  TvKernels kernels_;
  TvLayout layout_;
  Wavefront wavefront_;
  double tau_;
  bool flat_ = false;
};

}  // namespace gibbs::variational

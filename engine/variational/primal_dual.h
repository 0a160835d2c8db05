#pragma once

#include <span>
#include <vector>

#include "engine/core/driver.h"
#include "engine/variational/tv_kernels.h"

namespace gibbs {

// Minimises 1/2 |u - f|^2 + lambda TV(u) by the accelerated primal-dual method of Chambolle and
// Pock (2011, algorithm 2). The dual variable p gives a lower bound, and so a duality gap.
//
// Several iterations share one pass over memory: each trails the one before by a row. Threads take
// bands of rows and recompute a few rows of their neighbours in private copies, so every pixel sees
// the same arithmetic however the image is split.
class PrimalDualTv final : public Solver {
 public:
  // `noisy` must outlive the solver; lambda > 0.
  PrimalDualTv(const Image& noisy, TvNorm norm, double lambda);

  // An upper bound on the memory that the solver allocates, its result included.
  static double Bytes(Extent extent, int channels);

  int Step(int most) override;
  Measurement Measure() override;
  Image Preview() const override;

  Image TakeSolution() &&;

 private:
  struct StepSizes {
    float tau;
    float theta;
    float sigma;
  };

  struct Band {
    int begin = 0;
    int end = 0;
    Image halo_primal;  // Private copies of the rows above `begin`, then of those from `end` on.
    Image halo_dual;
    Image extrapolated;  // Two rows for each iteration of a pass.
  };

  float* PrimalRow(Band& band, int row);
  float* DualRow(Band& band, int row);
  void CopyHalo(Band& band, int depth);
  void Sweep(Band& band, std::span<const StepSizes> steps);

  const Image& noisy_;
  double lambda_;
  TvKernels kernels_;
  TvLayout layout_;
  Image primal_;
  Image dual_;
  Image zero_dual_row_;
  std::vector<Band> bands_;
  double tau_;
  bool flat_ = false;
};

}  // namespace gibbs

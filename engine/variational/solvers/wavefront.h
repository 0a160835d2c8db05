#pragma once

#include <absl/functional/function_ref.h>

#include <vector>

#include "engine/core/planes.h"

namespace gibbs::variational {

// Runs primal-dual iterations on an image and the dual of its gradient, several in one pass over
// memory: each trails the one before by a row. Threads take bands of rows and recompute a few rows
// of their neighbours in private copies, so every pixel sees the same arithmetic however the image
// is split.
class Wavefront {
 public:
  static constexpr int kMostDepth = 8;

  // The two halves of iteration `level` of a pass, on all channels of a row. A dual row holds x and
  // y of channel 0, then of channel 1, and so on.
  using Descend =
      absl::FunctionRef<void(int level, int row, const float* dual, const float* dual_above,
                             float* primal, float* extrapolated)>;
  using Ascend = absl::FunctionRef<void(int level, int row, const float* extrapolated,
                                        const float* extrapolated_below, float* dual)>;

  explicit Wavefront(Image primal);

  // An upper bound on its memory, the primal included.
  static double Bytes(Extent extent, int channels);

  // The depth of the first of the fewest equal passes that make so many iterations.
  static int Depth(int iterations) {
    return DivideRoundingUp(iterations, DivideRoundingUp(iterations, kMostDepth));
  }

  void Pass(int depth, Descend descend, Ascend ascend);

  Image& primal() { return primal_; }
  const Image& primal() const { return primal_; }

  // Zeros above the first row.
  const float* Dual(int row) const { return row < 0 ? zero_dual_row_.Row(0) : dual_.Row(row); }

 private:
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
  void Sweep(Band& band, int depth, Descend descend, Ascend ascend);

  Image primal_;
  Image dual_;
  Image zero_dual_row_;
  std::vector<Band> bands_;
};

}  // namespace gibbs::variational

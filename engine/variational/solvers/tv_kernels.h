#pragma once

#include <cstddef>

namespace gibbs::variational {

enum class TvNorm { kIsotropic, kAnisotropic };

// What the row kernels need to know of a problem. They work on v = (u - offset) / lambda, which
// makes the prior's weight 1 and keeps single precision away from the data's own scale.
struct TvLayout {
  int width = 0;
  int channels = 0;
  ptrdiff_t stride = 0;  // Between channels. A dual row holds x and y of channel 0, then of 1...
  float offset = 0;
  float inverse_lambda = 1;
};

// Sums over pixels, in the kernels' units.
struct TvSums {
  double data = 0;
  double prior = 0;
  double gap = 0;

  TvSums& operator+=(const TvSums& other) {
    data += other.data;
    prior += other.prior;
    gap += other.gap;
    return *this;
  }
};

// The row kernels of the primal-dual iteration, for one norm and instruction set.
struct TvKernels {
  // v <- (v + tau (div p + f)) / (1 + tau); extrapolated <- v + theta (v - previous v).
  void (*descend)(const TvLayout& layout, float tau, float theta, const float* noisy,
                  const float* dual, const float* dual_above, float* primal, float* extrapolated);
  // p <- projection of p + sigma grad(extrapolated).
  void (*ascend)(const TvLayout& layout, float sigma, const float* extrapolated,
                 const float* extrapolated_below, float* dual);
  TvSums (*measure)(const TvLayout& layout, const float* noisy, const float* primal,
                    const float* primal_below, const float* dual, const float* dual_above);
  // to <- (from + add) * multiply + then_add, for all channels of a row.
  void (*rescale)(const TvLayout& layout, float add, float multiply, float then_add,
                  const float* from, float* to);
};

TvKernels SelectTvKernels(TvNorm norm, int channels);

}  // namespace gibbs::variational

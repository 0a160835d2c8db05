#pragma once

#include <array>
#include <cstddef>

namespace gibbs::labeling {

// The matting equations of consecutive pixels of one row: a 5 x 5 stencil for each.
struct MatteRun {
  static constexpr int kLength = 16;
  static constexpr int kReach = 2;
  static constexpr int kSide = 2 * kReach + 1;

  std::array<std::array<std::array<float, kLength>, kSide>, kSide> taps{};  // By dy, dx and pixel.
};

// Writes the stencils' sums over a plane to `sums`, and returns their dot product with the run's
// own values. `values` points at the run's first pixel.
float ApplyMatteRun(const MatteRun& run, const float* values, ptrdiff_t stride, float* sums);

}  // namespace gibbs::labeling

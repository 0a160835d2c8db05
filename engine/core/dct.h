#pragma once

#include <array>
#include <cmath>
#include <numbers>

namespace gibbs {

// The orthonormal DCT-II basis function of a frequency, at a sample.
inline double DctBasis(int size, int frequency, int at) {
  return std::sqrt((frequency == 0 ? 1.0 : 2.0) / size) *
         std::cos(std::numbers::pi * (at + 0.5) * frequency / size);
}

// By frequency, then sample.
template <int kSize>
inline const auto kDctBasis = [] {
  std::array<std::array<float, kSize>, kSize> basis{};
  for (int at = 0; at < kSize * kSize; ++at)
    basis[at / kSize][at % kSize] = static_cast<float>(DctBasis(kSize, at / kSize, at % kSize));
  return basis;
}();

}  // namespace gibbs

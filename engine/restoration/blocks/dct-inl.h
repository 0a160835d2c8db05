// The orthonormal DCT-II of a few vectors, lane by lane.
#if defined(GIBBS_VARIATIONAL_DCT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef GIBBS_VARIATIONAL_DCT_INL_H
#undef GIBBS_VARIATIONAL_DCT_INL_H
#else
#define GIBBS_VARIATIONAL_DCT_INL_H
#endif

#include <array>

#include "engine/core/dct.h"
#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::restoration::HWY_NAMESPACE {

GIBBS_USE_SIMD_VOCABULARY;

template <int kSize>
using Line = std::array<Floats, kSize>;

// Odd frequencies see the differences of mirrored samples. Even ones see their sums, which makes a
// transform of half the size. kFull is the size at the top of that recursion.
template <int kSize, int kFull = kSize>
HWY_INLINE Line<kSize> Dct(const Line<kSize>& samples) {
  constexpr int kHalf = kSize / 2;
  Line<kSize> result;
  if constexpr (kSize == 1) {
    result[0] = samples[0] * Splat(kDctBasis<kFull>[0][0]);
  } else {
    Line<kHalf> sums;
    Line<kHalf> differences;
#pragma GCC unroll 8
    for (int at = 0; at < kHalf; ++at) {
      sums[at] = samples[at] + samples[kSize - 1 - at];
      differences[at] = samples[at] - samples[kSize - 1 - at];
    }
    const Line<kHalf> even = Dct<kHalf, kFull>(sums);
#pragma GCC unroll 8
    for (int k = 0; k < kHalf; ++k) {
      const auto& basis = kDctBasis<kFull>[(2 * k + 1) * kFull / kSize];
      Floats odd = differences[0] * Splat(basis[0]);
#pragma GCC unroll 8
      for (int at = 1; at < kHalf; ++at) odd = hn::MulAdd(differences[at], Splat(basis[at]), odd);
      result[2 * k] = even[k];
      result[2 * k + 1] = odd;
    }
  }
  return result;
}

template <int kSize, int kFull = kSize>
HWY_INLINE Line<kSize> InverseDct(const Line<kSize>& coefficients) {
  constexpr int kHalf = kSize / 2;
  Line<kSize> result;
  if constexpr (kSize == 1) {
    result[0] = coefficients[0] * Splat(kDctBasis<kFull>[0][0]);
  } else {
    Line<kHalf> even;
#pragma GCC unroll 8
    for (int k = 0; k < kHalf; ++k) even[k] = coefficients[2 * k];
    even = InverseDct<kHalf, kFull>(even);
#pragma GCC unroll 8
    for (int at = 0; at < kHalf; ++at) {
      Floats odd = coefficients[1] * Splat(kDctBasis<kFull>[kFull / kSize][at]);
#pragma GCC unroll 8
      for (int k = 1; k < kHalf; ++k) {
        odd = hn::MulAdd(coefficients[2 * k + 1],
                         Splat(kDctBasis<kFull>[(2 * k + 1) * kFull / kSize][at]), odd);
      }
      result[at] = even[at] + odd;
      result[kSize - 1 - at] = even[at] - odd;
    }
  }
  return result;
}

}  // namespace gibbs::restoration::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

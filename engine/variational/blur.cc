#include "engine/variational/blur.h"

#include <array>

#include "engine/core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/variational/blur.cc"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::HWY_NAMESPACE {
namespace {

// Several vectors at once share each weight, and hide the adder's latency.
template <int kVectors>
HWY_INLINE void SumTaps(const std::vector<Blur::Tap>& taps, const float* from, ptrdiff_t stride,
                        int& x, int width, float* to) {
  for (; x + (kVectors - 1) * kFloatLanes < width; x += kVectors * kFloatLanes) {
    std::array<Floats, kVectors> sums;
    sums.fill(Splat(0));
    for (const Blur::Tap& tap : taps) {
      const float* shifted = from + tap.dy * stride + tap.dx + x;
      for (int i = 0; i < kVectors; ++i)
        sums[i] = hn::MulAdd(Splat(tap.weight), Load(shifted + i * kFloatLanes), sums[i]);
    }
    for (int i = 0; i < kVectors; ++i)
      Store(ZeroFrom(width, x + i * kFloatLanes, sums[i]), to + x + i * kFloatLanes);
  }
}

}  // namespace

void CorrelateRow(const std::vector<Blur::Tap>& taps, const Image& from, int row, Image& to) {
  int x = 0;
  SumTaps<8>(taps, from.Row(row), from.stride(), x, to.width(), to.Row(row));
  SumTaps<2>(taps, from.Row(row), from.stride(), x, to.width(), to.Row(row));
  SumTaps<1>(taps, from.Row(row), from.stride(), x, to.width(), to.Row(row));
}

}  // namespace gibbs::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs {
namespace {

HWY_EXPORT(CorrelateRow);

// to(x, y) = the sum over taps of weight * from(x + dx, y + dy).
void Correlate(const std::vector<Blur::Tap>& taps, const Image& from, Image& to) {
  ForEachRow(to.extent(), 1 + static_cast<int>(taps.size()) / 16, [&](int row) {
    HWY_DYNAMIC_DISPATCH(CorrelateRow)(taps, from, row, to);
  });
}

}  // namespace

Blur::Blur(const Image& kernel, Extent observed)
    : kernel_(kernel.extent()), observed_(observed), padded_(Grown(observed, kernel_, 2), 1) {
  for (int y = 0; y < kernel_.height; ++y) {
    for (int x = 0; x < kernel_.width; ++x) {
      const float weight = kernel.Row(y)[x];
      if (weight == 0) continue;
      taps_.push_back({kernel_.width - 1 - x, kernel_.height - 1 - y, weight});
      adjoint_taps_.push_back({x, y, weight});
    }
  }
}

void Blur::Apply(const Image& unknown, Image& observed) { Correlate(taps_, unknown, observed); }

void Blur::ApplyAdjoint(const Image& observed, Image& unknown) {
  ForEachRow(observed_, 1, [&](int row) {
    std::copy_n(observed.Row(row), observed_.width,
                padded_.Row(row + kernel_.height - 1) + kernel_.width - 1);
  });
  Correlate(adjoint_taps_, padded_, unknown);
}

}  // namespace gibbs
#endif

#include "engine/variational/operators/row_taps.h"

#include <algorithm>
#include <array>
#include <span>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/variational/operators/row_taps.cc"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::variational::HWY_NAMESPACE {

GIBBS_USE_SIMD_VOCABULARY;

namespace {

struct RowSum {
  std::span<const RowTap> taps;
  const float* source;
  float factor;
  float keep;
  int width;
  float* to;

  HWY_INLINE void Finish(Floats sum, int x) const {
    Store(ZeroFrom(width, x, hn::MulAdd(Splat(factor), sum, Splat(keep) * Load(to + x))), to + x);
  }

  // Where every tap counts. Several vectors at once share each weight and hide the adder's latency.
  template <int kVectors>
  HWY_INLINE void Inside(int& x, int end) const {
    for (; x + kVectors * kFloatLanes <= end; x += kVectors * kFloatLanes) {
      std::array<Floats, kVectors> sums;
      sums.fill(Splat(0));
      for (const RowTap& tap : taps) {
        const float* from = source + tap.offset + x;
        for (int i = 0; i < kVectors; ++i)
          sums[i] = hn::MulAdd(Splat(tap.weight), Load(from + i * kFloatLanes), sums[i]);
      }
      for (int i = 0; i < kVectors; ++i) Finish(sums[i], x + i * kFloatLanes);
    }
  }

  HWY_INLINE void AtEdge(int x) const {
    constexpr hn::RebindToSigned<FloatTag> kInts;
    const auto columns = hn::Iota(kInts, 0) + hn::Set(kInts, x);
    Floats sum = Splat(0);
    for (const RowTap& tap : taps) {
      if (x >= tap.end || x + kFloatLanes <= tap.begin) continue;
      const auto within =
          hn::AndNot(columns < hn::Set(kInts, tap.begin), columns < hn::Set(kInts, tap.end));
      sum = sum + hn::IfThenElseZero(hn::RebindMask(kFloats, within),
                                     Splat(tap.weight) * Load(source + tap.offset + x));
    }
    Finish(sum, x);
  }
};

}  // namespace

void SumTaps(const RowTaps& taps, const float* source, Blend blend, int width, float* to) {
  const RowSum row{
      taps.taps, source, static_cast<float>(blend.factor), static_cast<float>(blend.keep),
      width,     to};
  const int end = taps.end >= width ? RoundUp(width, kFloatLanes) : taps.end;
  int x = 0;
  for (; x < taps.begin; x += kFloatLanes) row.AtEdge(x);
  row.Inside<8>(x, end);
  row.Inside<4>(x, end);
  row.Inside<2>(x, end);
  row.Inside<1>(x, end);
  for (; x < width; x += kFloatLanes) row.AtEdge(x);
}

}  // namespace gibbs::variational::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::variational {

HWY_EXPORT(SumTaps);

void SumRowTaps(const RowTaps& taps, const float* source, Blend blend, int width, float* to) {
  HWY_DYNAMIC_DISPATCH(SumTaps)(taps, source, blend, width, to);
}

}  // namespace gibbs::variational
#endif

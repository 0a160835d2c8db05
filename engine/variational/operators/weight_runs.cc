#include "engine/variational/operators/weight_runs.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/variational/operators/weight_runs.cc"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::variational::HWY_NAMESPACE {

GIBBS_USE_SIMD_VOCABULARY;

namespace {

constexpr int kRows = kFloatLanes == kRunBlock ? kRunBlock : 8;  // Half of the registers.
static_assert(kFloatLanes <= kRunBlock);
using Sums = std::array<Floats, kRows>;

template <int kLength>
HWY_INLINE void AddRuns(const WeightRuns& runs, Strided<const float> block, Sums& sums) {
  for (const WeightRun& run : runs[kLength - 1]) {
    std::array<Floats, kLength> weights;
    for (int at = 0; at < kLength; ++at) weights[at] = Splat(run.weights[at]);
    const float* from = block.values + run.offset;
#pragma GCC unroll 32
    for (int y = 0; y < kRows + kLength - 1; ++y, from += block.stride) {
      const Floats value = Load(from);
#pragma GCC unroll 8
      for (int at = 0; at < kLength; ++at) {
        if (y >= at && y - at < kRows) sums[y - at] = hn::MulAdd(weights[at], value, sums[y - at]);
      }
    }
  }
  if constexpr (kLength > 1) AddRuns<kLength - 1>(runs, block, sums);
}

}  // namespace

void SumBlocks(const WeightRuns& runs, Strided<const float> from, Blend blend, Extent tile,
               Strided<float> to) {
  const Floats factor = Splat(static_cast<float>(blend.factor));
  const Floats keep = Splat(static_cast<float>(blend.keep));
  for (int top = 0; top < tile.height; top += kRows) {
    for (int x = 0; x < tile.width; x += kFloatLanes) {
      Sums sums;
#pragma GCC unroll 16
      for (int y = 0; y < kRows; ++y) sums[y] = Splat(0);
      AddRuns<kLongestRun>(runs, {from.values + top * from.stride + x, from.stride}, sums);
#pragma GCC unroll 16
      for (int y = 0; y < kRows; ++y) {
        if (top + y >= tile.height) break;
        float* at = to.values + (top + y) * to.stride + x;
        Store(ZeroFrom(tile.width, x, hn::MulAdd(factor, sums[y], keep * Load(at))), at);
      }
    }
  }
}

}  // namespace gibbs::variational::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::variational {

HWY_EXPORT(SumBlocks);

void SumRuns(const WeightRuns& runs, Strided<const float> from, Blend blend, Extent tile,
             Strided<float> to) {
  HWY_DYNAMIC_DISPATCH(SumBlocks)(runs, from, blend, tile, to);
}

}  // namespace gibbs::variational
#endif

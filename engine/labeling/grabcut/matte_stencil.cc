#include "engine/labeling/grabcut/matte_stencil.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/labeling/grabcut/matte_stencil.cc"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::labeling::HWY_NAMESPACE {

GIBBS_USE_SIMD_VOCABULARY;

float ApplyRun(const MatteRun& run, const float* values, ptrdiff_t stride, float* sums) {
  static_assert(MatteRun::kLength % kFloatLanes == 0);
  Floats product = Splat(0);
  for (int x = 0; x < MatteRun::kLength; x += kFloatLanes) {
    Floats sum = Splat(0);
    for (int dy = 0; dy < MatteRun::kSide; ++dy) {
      const float* line = values + (dy - MatteRun::kReach) * stride + x - MatteRun::kReach;
      Floats part = Splat(0);
      for (int dx = 0; dx < MatteRun::kSide; ++dx)
        part = hn::MulAdd(Load(&run.taps[dy][dx][x]), Load(line + dx), part);
      sum = sum + part;
    }
    Store(sum, sums + x);
    product = hn::MulAdd(sum, Load(values + x), product);
  }
  return SumOf(product);
}

}  // namespace gibbs::labeling::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::labeling {

HWY_EXPORT(ApplyRun);

float ApplyMatteRun(const MatteRun& run, const float* values, ptrdiff_t stride, float* sums) {
  return HWY_DYNAMIC_DISPATCH(ApplyRun)(run, values, stride, sums);
}

}  // namespace gibbs::labeling
#endif

#include "engine/core/arithmetic.h"

#include "engine/core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/core/arithmetic.cc"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::HWY_NAMESPACE {

void AddScaledRow(const float* from, float factor, float keep, int width, float* to) {
  for (int x = 0; x < width; x += kFloatLanes) {
    Store(ZeroFrom(width, x, hn::MulAdd(Splat(factor), Load(from + x), Splat(keep) * Load(to + x))),
          to + x);
  }
}

float DotRow(const float* a, const float* b, int width) {
  Floats sum = Splat(0);
  for (int x = 0; x < width; x += kFloatLanes)
    sum = sum + ZeroFrom(width, x, Load(a + x) * Load(b + x));
  return SumOf(sum);
}

}  // namespace gibbs::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs {

HWY_EXPORT(AddScaledRow);
HWY_EXPORT(DotRow);

void AddScaled(const Image& from, int from_channel, double factor, Image& to, int to_channel,
               double keep) {
  ForEachRow(to.extent(), 1, [&](int row) {
    HWY_DYNAMIC_DISPATCH(AddScaledRow)
    (from.Row(row, from_channel), static_cast<float>(factor), static_cast<float>(keep), to.width(),
     to.Row(row, to_channel));
  });
}

double Dot(const Image& a, const Image& b) {
  return SumOverRows(a.extent(), 1, 0.0, [&](int row, double& sum) {
    sum += HWY_DYNAMIC_DISPATCH(DotRow)(a.Row(row), b.Row(row), a.width());
  });
}

}  // namespace gibbs
#endif

#include "engine/motion/mismatch.h"

#include "engine/core/parallel.h"
#include "engine/motion/interpolation.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/motion/mismatch.cc"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"
#include "engine/motion/slopes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::motion::HWY_NAMESPACE {
namespace {

constexpr float kValueShare = 0.3F;
constexpr float kBound = 12;

}  // namespace

void MismatchRow(const Image& first, const Image& warped, const Image& inside, float outside,
                 int row, float* costs) {
  const int channels = first.channels();
  for (int x = 0; x < first.width(); x += kFloatLanes) {
    Floats sum = Splat(0);
    for (int channel = 0; channel < channels; ++channel) {
      const Field a = CentralSlope(first, row, channel, x);
      const Field b = CentralSlope(warped, row, channel, x);
      sum = sum + hn::AbsDiff(a.x, b.x) + hn::AbsDiff(a.y, b.y) +
            Splat(kValueShare) *
                hn::AbsDiff(Load(first.Row(row, channel) + x), Load(warped.Row(row, channel) + x));
    }
    const Floats cost = hn::Min(sum * Splat(1.0F / static_cast<float>(channels)), Splat(kBound));
    Store(hn::IfThenElse(Load(inside.Row(row) + x) > Splat(0), cost, Splat(outside)), costs + x);
  }
}

}  // namespace gibbs::motion::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::motion {

HWY_EXPORT(MismatchRow);

Image Mismatch(const Image& first, const Image& warped, const Image& inside, float outside) {
  Image costs(first.extent(), 1);
  ForEachRow(first.extent(), first.channels(), [&](int row) {
    HWY_DYNAMIC_DISPATCH(MismatchRow)(first, warped, inside, outside, row, costs.Row(row));
  });
  return costs;
}

Image FindReturning(const Image& forward, const Image& backward) {
  // The square of the miss may be so many square pixels, plus this share of those of the flows.
  constexpr float kAllowed = 0.5F;
  constexpr float kShare = 0.01F;
  Image returns;
  const Image back = Interpolator(backward).Warp(forward, &returns);
  ForEachRow(forward.extent(), 4, [&](int row) {
    for (int x = 0; x < forward.width(); ++x) {
      float excess = -kAllowed;
      for (const int part : {0, 1}) {
        const float out = forward.Row(row, part)[x];
        const float home = back.Row(row, part)[x];
        excess += (out + home) * (out + home) - kShare * (out * out + home * home);
      }
      if (excess > 0) returns.Row(row)[x] = 0;
    }
  });
  return returns;
}

}  // namespace gibbs::motion
#endif

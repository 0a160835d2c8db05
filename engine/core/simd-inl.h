// Vocabulary shared by all vector kernels. Like every -inl.h, it is compiled once per target.
#if defined(GIBBS_CORE_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef GIBBS_CORE_SIMD_INL_H
#undef GIBBS_CORE_SIMD_INL_H
#else
#define GIBBS_CORE_SIMD_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>

// Lets the kernels of another folder's namespace use it.
// NOLINTNEXTLINE(google-build-using-namespace)
#define GIBBS_USE_SIMD_VOCABULARY using namespace ::gibbs::HWY_NAMESPACE

HWY_BEFORE_NAMESPACE();
namespace gibbs::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::ScalableTag<float>;
using Floats = hn::Vec<FloatTag>;
inline constexpr FloatTag kFloats;
inline constexpr int kFloatLanes = hn::MaxLanes(kFloats);

HWY_INLINE Floats Splat(float value) { return hn::Set(kFloats, value); }
HWY_INLINE Floats Load(const float* from) { return hn::LoadU(kFloats, from); }
HWY_INLINE void Store(Floats values, float* to) { hn::StoreU(values, kFloats, to); }
HWY_INLINE float SumOf(Floats values) { return hn::GetLane(hn::SumOfLanes(kFloats, values)); }

// The columns of the vector that starts at column `x`.
HWY_INLINE Floats Columns(int x) { return hn::Iota(kFloats, 0) + Splat(static_cast<float>(x)); }

// Zeroes the lanes at or beyond column `end` of the vector that starts at column `x`.
HWY_INLINE Floats ZeroFrom(int end, int x, Floats values) {
  if (HWY_LIKELY(x + kFloatLanes <= end)) return values;
  return hn::IfThenElseZero(hn::FirstN(kFloats, std::max(0, end - x)), values);
}

}  // namespace gibbs::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

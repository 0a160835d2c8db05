// Vectors of one pixel's costs.
#if defined(GIBBS_STEREO_COSTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef GIBBS_STEREO_COSTS_INL_H
#undef GIBBS_STEREO_COSTS_INL_H
#else
#define GIBBS_STEREO_COSTS_INL_H
#endif

#include "engine/core/simd-inl.h"
#include "engine/stereo/cost_volume.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::stereo::HWY_NAMESPACE {

GIBBS_USE_SIMD_VOCABULARY;

using CostTag = hn::ScalableTag<int16_t>;
using CostVector = hn::Vec<CostTag>;
inline constexpr CostTag kCosts;
inline constexpr int kCostLanes = hn::MaxLanes(kCosts);
static_assert(CostVolume::kPadding % kCostLanes == 0);

HWY_INLINE CostVector SplatCost(int cost) { return hn::Set(kCosts, static_cast<int16_t>(cost)); }
HWY_INLINE CostVector LoadCosts(const int16_t* from) { return hn::LoadU(kCosts, from); }
HWY_INLINE void StoreCosts(CostVector costs, int16_t* to) { hn::StoreU(costs, kCosts, to); }

}  // namespace gibbs::stereo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

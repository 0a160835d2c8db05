#include "engine/stereo/plane_costs.h"

#include <array>
#include <cstdint>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/stereo/plane_costs.cc"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::stereo::HWY_NAMESPACE {

GIBBS_USE_SIMD_VOCABULARY;

CostVolume CostsAlongPlanes(const CostVolume& whole, int least, const Image& first,
                            const std::vector<Plane>& planes) {
  const auto [left, top, size] = whole.region();
  constexpr hn::RebindToSigned<FloatTag> kInts;
  constexpr hn::Rebind<int16_t, FloatTag> kNarrow;
  CostVolume volume;
  volume.Resize(whole.region(), kPlaneLabels);
  const auto last = static_cast<float>(whole.labels() - 1);
  constexpr float kAnchor = 30;  // For each pixel away from the first disparity, up to 2.
  constexpr float kSlant = 35;
  std::array<float, kPlaneLabels> starts{};
  std::array<float, kPlaneLabels> slopes{};
  std::array<float, kPlaneLabels> slants{};
  for (int y = 0; y < size.height; ++y) {
    for (int label = 0; label < kPlaneLabels; ++label) {
      starts[label] = planes[label].At(left, top + y) - static_cast<float>(least);
      slopes[label] = planes[label].per_x;
      slants[label] = planes[label].per_x == 0 && planes[label].per_y == 0 ? 0 : kSlant;
    }
    for (int x = 0; x < size.width; ++x) {
      const int16_t* costs = whole.At(x, y);
      const float anchor = first.Row(top + y)[left + x] - static_cast<float>(least);
      int16_t* to = volume.At(x, y);
      for (int label = 0; label < kPlaneLabels; label += kFloatLanes) {
        const Floats position =
            hn::MulAdd(Load(&slopes[label]), Splat(static_cast<float>(x)), Load(&starts[label]));
        const Floats within = hn::Clamp(position, Splat(0), Splat(last));
        const auto below = hn::ConvertTo(kInts, within);
        // One 32-bit load holds the costs on both sides.
        const auto pair =
            hn::GatherOffset(kInts, reinterpret_cast<const int32_t*>(costs), below + below);
        const Floats lower = hn::ConvertTo(kFloats, hn::And(pair, hn::Set(kInts, 0xffff)));
        const Floats cost =
            hn::MulAdd(within - hn::ConvertTo(kFloats, below),
                       hn::ConvertTo(kFloats, hn::ShiftRight<16>(pair)) - lower, lower);
        const Floats extra = hn::MulAdd(
            Splat(kAnchor), hn::Min(hn::AbsDiff(position, Splat(anchor)), Splat(2)),
            Splat(1000) * hn::Min(hn::AbsDiff(position, within), Splat(2)) + Load(&slants[label]));
        hn::StoreU(hn::DemoteTo(kNarrow, hn::ConvertTo(kInts, cost + extra)), kNarrow, to + label);
      }
    }
  }
  return volume;
}

}  // namespace gibbs::stereo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::stereo {

HWY_EXPORT(CostsAlongPlanes);

CostVolume AlongPlanes(const CostVolume& whole, int least, const Image& first,
                       const std::vector<Plane>& planes) {
  return HWY_DYNAMIC_DISPATCH(CostsAlongPlanes)(whole, least, first, planes);
}

}  // namespace gibbs::stereo
#endif

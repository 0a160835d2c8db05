#include "engine/stereo/matching_costs.h"

#include <algorithm>
#include <cstdint>

#include "engine/core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/stereo/matching_costs.cc"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"
#include "engine/stereo/costs-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::stereo::HWY_NAMESPACE {

void MatchRow(const StereoSearch& search, DisparityRange range, int y, CostVolume& volume) {
  constexpr hn::Rebind<uint8_t, CostTag> kBytes;
  constexpr int kOutsideCost = 3000;
  constexpr int kOutside = StereoView::kFeatures;
  const auto [left, top, size] = volume.region();
  const int pitch = volume.pitch();
  const int direction = search.direction;
  const Planes<uint8_t>& other = search.other.features;

  // The other view's row, in the order of rising disparity.
  Planes<uint8_t> line({size.width + pitch, 1}, kOutside + 1);
  const int first = direction < 0 ? left + size.width - 1 - range.least : left + range.least;
  const int begin = std::clamp(direction < 0 ? first - other.width() + 1 : -first, 0, line.width());
  const int end =
      std::clamp(direction < 0 ? first + 1 : other.width() - first, begin, line.width());
  std::fill_n(line.Row(0, kOutside), line.width(), 1);
  std::fill(line.Row(0, kOutside) + begin, line.Row(0, kOutside) + end, 0);
  for (int feature = 0; feature < kOutside && begin < end; ++feature) {
    const uint8_t* from = other.Row(top + y, feature);
    direction < 0
        ? std::reverse_copy(from + (first - end + 1), from + (first - begin + 1),
                            line.Row(0, feature) + begin)
        : std::copy(from + (first + begin), from + (first + end), line.Row(0, feature) + begin);
  }

  const uint8_t* const own_row = search.own.features.Row(top + y) + left;
  const ptrdiff_t own_stride = search.own.features.stride();
  const uint8_t* const other_row = line.Row(0);
  const ptrdiff_t other_stride = line.stride();
  for (int label = 0; label < pitch; label += kCostLanes) {
    const CostVector floor =
        hn::IfThenZeroElse(hn::FirstN(kCosts, std::max(0, volume.labels() - label)),
                           SplatCost(CostVolume::kGreatestCost));
    int16_t* to = volume.At(0, y) + label;
    for (int x = 0; x < size.width; ++x, to += pitch) {
      const uint8_t* others = other_row + (direction < 0 ? size.width - 1 - x : x) + label;
      const auto theirs = [&](int feature) HWY_ATTR {
        return hn::LoadU(kBytes, others + feature * other_stride);
      };
      const auto mine = [&](int feature)
                            HWY_ATTR { return hn::Set(kBytes, own_row[feature * own_stride + x]); };
      const auto bits = [&](int feature) HWY_ATTR {
        return hn::PopulationCount(hn::Xor(mine(feature), theirs(feature)));
      };
      const auto gap = [&](int feature) HWY_ATTR {
        return hn::Or(hn::SaturatedSub(mine(feature), theirs(feature)),
                      hn::SaturatedSub(theirs(feature), mine(feature)));
      };
      const auto bounded = [&](auto difference, int limit, int weight) HWY_ATTR {
        return hn::PromoteTo(kCosts, hn::Min(difference, hn::Set(kBytes, limit))) *
               SplatCost(weight);
      };
      using enum StereoView::Feature;
      const CostVector cost =
          bounded(bits(kCensus) + bits(kCensus + 1) + bits(kCensus + 2), 14, 80) +
          bounded(gap(kAcross), 10, 160) + bounded(gap(kDown), 10, 70);
      const auto outside = hn::PromoteTo(kCosts, theirs(kOutside)) > SplatCost(0);
      StoreCosts(hn::Max(floor, hn::IfThenElse(outside, SplatCost(kOutsideCost), cost)), to);
    }
  }
}

}  // namespace gibbs::stereo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::stereo {

HWY_EXPORT(MatchRow);

void MatchCosts(const StereoSearch& search, Tile region, DisparityRange range, CostVolume& volume) {
  volume.Resize(region, range.count());
  ForEachRow(region.size, volume.pitch() / 8,
             [&](int y) { MatchCostsOfRow(search, range, y, volume); });
}

void MatchCostsOfRow(const StereoSearch& search, DisparityRange range, int y, CostVolume& volume) {
  HWY_DYNAMIC_DISPATCH(MatchRow)(search, range, y, volume);
}

}  // namespace gibbs::stereo
#endif

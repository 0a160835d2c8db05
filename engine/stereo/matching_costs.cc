#include "engine/stereo/matching_costs.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "engine/core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/stereo/matching_costs.cc"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"
#include "engine/stereo/costs-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::stereo::HWY_NAMESPACE {

namespace {

// Fitted on the driving, indoor and Middlebury pairs. The three differences are added in bytes,
// with the slope across counted twice, since only it tells disparities apart.
constexpr int kCensusLimit = 14;  // In bits.
constexpr int kSlopeLimit = 10;   // In quarters of a grey level.
constexpr int kOutsideSum = 38;
constexpr int kCostOfOne = 80;  // Of that sum, in CostVolume's units.
// Each pixel of disparity between these distances from the rough one costs so much.
constexpr int kPullFrom = 1;
constexpr int kPullTo = 4;
constexpr float kPullCost = 12;

}  // namespace

void MatchRow(const StereoSearch& search, DisparityRange range, int y, CostVolume& volume) {
  constexpr hn::Rebind<uint8_t, CostTag> kBytes;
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
  std::fill_n(line.Row(0, kOutside), line.width(), UINT8_MAX);
  std::fill(line.Row(0, kOutside) + begin, line.Row(0, kOutside) + end, 0);
  for (int feature = 0; feature < kOutside && begin < end; ++feature) {
    const uint8_t* from = other.Row(top + y, feature);
    direction < 0
        ? std::reverse_copy(from + (first - end + 1), from + (first - begin + 1),
                            line.Row(0, feature) + begin)
        : std::copy(from + (first + begin), from + (first + end), line.Row(0, feature) + begin);
  }

  // For each rough pixel, its label and the cost of each step away from it.
  Planes<int16_t> pulls({size.width / kRoughScale + 2, 1}, 2);
  if (const ViewMatch* rough = search.rough) {
    const int row = (top + y) / kRoughScale;
    for (int x = left / kRoughScale, at = 0; x <= (left + size.width - 1) / kRoughScale;
         ++x, ++at) {
      pulls.Row(0, 0)[at] = static_cast<int16_t>(
          static_cast<int>(std::rint(kRoughScale * rough->disparity.Row(row)[x])) - range.least);
      pulls.Row(0, 1)[at] = static_cast<int16_t>(kPullCost * rough->valid.Row(row)[x]);
    }
  }
  const int16_t* const pull_labels = pulls.Row(0, 0);
  const int16_t* const pull_costs = pulls.Row(0, 1);
  const uint8_t* const own_row = search.own.features.Row(top + y) + left;
  const ptrdiff_t own_stride = search.own.features.stride();
  const uint8_t* const other_row = line.Row(0);
  const ptrdiff_t other_stride = line.stride();
  for (int label = 0; label < pitch; label += kCostLanes) {
    const CostVector floor =
        hn::IfThenZeroElse(hn::FirstN(kCosts, std::max(0, volume.labels() - label)),
                           SplatCost(CostVolume::kGreatestCost));
    const CostVector labels = hn::Iota(kCosts, 0) + SplatCost(label);
    int16_t* to = volume.At(0, y) + label;
    CostVector base = floor;
    for (int x = 0; x < size.width; ++x, to += pitch) {
      if (const unsigned at = left % kRoughScale + x; x == 0 || at % kRoughScale == 0) {
        const CostVector steps =
            hn::Clamp(hn::Abs(labels - SplatCost(pull_labels[at / kRoughScale])),
                      SplatCost(kPullFrom), SplatCost(kPullTo));
        base = (steps - SplatCost(kPullFrom)) * SplatCost(pull_costs[at / kRoughScale]);
      }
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
      using enum StereoView::Feature;
      const auto across = hn::Min(gap(kAcross), hn::Set(kBytes, kSlopeLimit));
      const auto sum = hn::Min(bits(kCensus) + bits(kCensus + 1) + bits(kCensus + 2),
                               hn::Set(kBytes, kCensusLimit)) +
                       across + across + hn::Min(gap(kDown), hn::Set(kBytes, kSlopeLimit));
      const auto chosen = hn::IfVecThenElse(theirs(kOutside), hn::Set(kBytes, kOutsideSum), sum);
      StoreCosts(hn::Max(floor, hn::PromoteTo(kCosts, chosen) * SplatCost(kCostOfOne) + base), to);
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

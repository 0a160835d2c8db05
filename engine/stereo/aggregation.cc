#include "engine/stereo/aggregation.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "engine/core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/stereo/aggregation.cc"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"
#include "engine/stereo/costs-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::stereo::HWY_NAMESPACE {
namespace {

// With links a and masses m, the mass from one side is F_i = m_i + a F_i-1, and that from both is
// T_i = (1 - a^2) F_i + a T_i+1. Means follow by moving each cost towards its neighbour's.
HWY_INLINE CostVector Towards(CostVector own, CostVector neighbor, int16_t share) {
  return own + hn::MulFixedPoint15(neighbor - own, SplatCost(share));
}

HWY_INLINE int16_t Share(float part, float whole) {
  return static_cast<int16_t>(static_cast<int>(32767 * part / whole));
}

}  // namespace

// Of the rows from `top` on; the last one repeats. Leaves each pixel's total mass in `masses`.
void AggregateRows(const Planes<uint8_t>& edges, const std::array<float, 256>& links, int top,
                   CostVolume& volume, Image& masses) {
  constexpr int kRows = kRowsAtOnce;
  const Tile region = volume.region();
  const int width = region.size.width;
  const int pitch = volume.pitch();
  std::array<int, kRows> rows;
  for (int i = 0; i < kRows; ++i) rows[i] = std::min(top + i, region.size.height - 1);

  // The rows' values lie side by side.
  constexpr hn::CappedTag<float, kRows> kSome;
  Image lines({kRows * width, 1}, 4);
  float* HWY_RESTRICT link = lines.Row(0, 0);
  float* HWY_RESTRICT from_left = lines.Row(0, 1);
  float* HWY_RESTRICT passed = lines.Row(0, 2);
  float* HWY_RESTRICT total = lines.Row(0, 3);
  for (int i = 0; i < kRows; ++i) {
    const uint8_t* steps = edges.Row(region.top + rows[i]) + region.left;
    for (int x = 0; x + 1 < width; ++x) link[kRows * x + i] = links[steps[x]];
  }
  const auto one = hn::Set(kSome, 1);
  for (int i = 0; i < kRows; i += hn::MaxLanes(kSome)) {
    auto mass = one;
    for (int at = i; at < kRows * width; at += kRows) {
      hn::Store(mass, kSome, from_left + at);
      mass = hn::MulAdd(hn::Load(kSome, link + at), mass, one);
    }
    for (int at = kRows * (width - 1) + i; at >= 0; at -= kRows) {
      const auto share = hn::Load(kSome, link + at);
      hn::Store(share * mass, kSome, passed + at);
      mass = hn::MulAdd(share, mass, (one - share * share) * hn::Load(kSome, from_left + at));
      hn::Store(mass, kSome, total + at);
    }
  }
  Planes<int16_t> shares({kRows * width, 1}, 2);
  int16_t* HWY_RESTRICT forward = shares.Row(0, 0);
  int16_t* HWY_RESTRICT backward = shares.Row(0, 1);
  for (int at = 0; at < kRows * width; ++at) {
    forward[at] = Share(from_left[at] - 1, from_left[at]);
    backward[at] = Share(passed[at], total[at]);
  }
  std::array<int16_t*, kRows> costs;
  for (int i = 0; i < kRows; ++i) {
    costs[i] = volume.At(0, rows[i]);
    for (int x = 0; x < width; ++x) masses.Row(rows[i])[x] = total[kRows * x + i];
  }

  for (int label = 0; label < pitch; label += kCostLanes) {
    std::array<CostVector, kRows> means;
    means.fill(SplatCost(0));
    const auto move = [&](int x, const int16_t* by) HWY_ATTR {
      const int at = x * pitch + label;
      for (int i = 0; i < kRows; ++i)
        means[i] = Towards(LoadCosts(costs[i] + at), means[i], by[kRows * x + i]);
      for (int i = 0; i < kRows; ++i) StoreCosts(means[i], costs[i] + at);
    };
    for (int x = 0; x < width; ++x) move(x, forward);
    for (int x = width - 1; x >= 0; --x) move(x, backward);
  }
}

// Moves the costs of row y towards those of the row above or below, which is done.
void AggregateColumns(const Planes<uint8_t>& edges, const std::array<float, 256>& links,
                      const Support& support, int y, int towards, CostVolume& volume,
                      Image& masses) {
  constexpr int kBatch = 64;
  const Tile region = volume.region();
  const int pitch = volume.pitch();
  const bool from_above = towards < y;
  const CostVector from_less = SplatCost(from_above ? support.floor_cost : support.ceiling_cost);
  const CostVector from_more = SplatCost(from_above ? support.ceiling_cost : support.floor_cost);
  // Beyond a pixel's first and last labels lie another pixel's.
  const CostVector barred = SplatCost(CostVolume::kGreatestCost);
  const CostVector first = hn::IfThenElse(hn::FirstN(kCosts, 1), barred, from_less);
  const CostVector last = hn::IfThenElse(hn::FirstN(kCosts, kCostLanes - 1), from_more, barred);
  std::array<int16_t, kBatch> shares;
  std::array<float, kBatch> link;
  for (int begin = 0; begin < region.size.width; begin += kBatch) {
    const int count = std::min(kBatch, region.size.width - begin);
    const uint8_t* steps = edges.Row(region.top + std::min(y, towards), 1) + region.left + begin;
    for (int x = 0; x < count; ++x) link[x] = links[steps[x]];
    const float* other_mass = masses.Row(towards) + begin;
    float* HWY_RESTRICT mass = masses.Row(y) + begin;
    const float twice = from_above ? 0 : 1;
    for (int x = 0; x < count; ++x) {
      mass[x] = (1 - twice * link[x] * link[x]) * mass[x] + link[x] * other_mass[x];
      shares[x] = Share(link[x] * other_mass[x], mass[x]);
    }
    int16_t* own = volume.At(begin, y);
    const int16_t* other = volume.At(begin, towards);
    for (int x = 0; x < count; ++x, own += pitch, other += pitch) {
      for (int at = 0; at < pitch; at += kCostLanes) {
        const CostVector slanted =
            hn::Min(LoadCosts(other + at - 1) + (at == 0 ? first : from_less),
                    LoadCosts(other + at + 1) + (at + kCostLanes == pitch ? last : from_more));
        StoreCosts(Towards(LoadCosts(own + at), hn::Min(LoadCosts(other + at), slanted), shares[x]),
                   own + at);
      }
    }
  }
}

}  // namespace gibbs::stereo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::stereo {

HWY_EXPORT(AggregateRows);
HWY_EXPORT(AggregateColumns);

void Aggregate(const Planes<uint8_t>& edges, const Support& support, CostVolume& volume,
               absl::FunctionRef<void(int)> fill, absl::FunctionRef<void(int)> use) {
  std::array<float, 256> across{};
  std::array<float, 256> down{};
  for (int edge = 0; edge < 256; ++edge) {
    across[edge] =
        std::exp(-1 / support.reach_across - static_cast<float>(edge) / support.contrast);
    down[edge] = std::exp(-1 / support.reach_down - static_cast<float>(edge) / support.contrast);
  }
  const int rows = volume.extent().height;
  Image masses(volume.extent(), 1);
  const auto pass_on = [&](int y, int towards) {
    HWY_DYNAMIC_DISPATCH(AggregateColumns)(edges, down, support, y, towards, volume, masses);
  };
  for (int top = 0; top < rows; top += kRowsAtOnce) {
    ThrowIfCancelled();
    const int bottom = std::min(top + kRowsAtOnce, rows);
    for (int y = top; y < bottom; ++y) fill(y);
    HWY_DYNAMIC_DISPATCH(AggregateRows)(edges, across, top, volume, masses);
    for (int y = std::max(top, 1); y < bottom; ++y) pass_on(y, y - 1);
  }
  for (int y = rows - 1; y >= 0; --y) {
    if (y + 1 < rows) pass_on(y, y + 1);
    use(y);
  }
}

}  // namespace gibbs::stereo
#endif

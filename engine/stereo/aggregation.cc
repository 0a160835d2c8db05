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
namespace gibbs::HWY_NAMESPACE {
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

// Leaves each pixel's total mass in `masses`.
void AggregateRow(const uint8_t* edges, const std::array<float, 256>& links, int y,
                  CostVolume& volume, float* HWY_RESTRICT masses) {
  const int width = volume.extent().width;
  const int pitch = volume.pitch();
  Image lines({width + 1, 1}, 3);
  float* HWY_RESTRICT link = lines.Row(0, 0);
  float* HWY_RESTRICT from_left = lines.Row(0, 1);
  float* HWY_RESTRICT passed = lines.Row(0, 2);
  for (int x = 0; x + 1 < width; ++x) link[x] = links[edges[x]];
  float mass = 1;
  for (int x = 0; x < width; ++x) mass = 1 + link[x] * (from_left[x] = mass);
  for (int x = width - 1; x >= 0; --x) {
    passed[x] = link[x] * mass;
    mass = masses[x] = (1 - link[x] * link[x]) * from_left[x] + passed[x];
  }
  Planes<int16_t> shares({width, 1}, 2);
  int16_t* HWY_RESTRICT forward = shares.Row(0, 0);
  int16_t* HWY_RESTRICT backward = shares.Row(0, 1);
  for (int x = 0; x < width; ++x) {
    forward[x] = Share(from_left[x] - 1, from_left[x]);
    backward[x] = Share(passed[x], masses[x]);
  }
  for (int16_t* costs = volume.At(0, y); costs < volume.At(1, y); costs += kCostLanes) {
    CostVector mean = SplatCost(0);
    for (int x = 0; x < width; ++x)
      StoreCosts(mean = Towards(LoadCosts(costs + x * pitch), mean, forward[x]), costs + x * pitch);
    for (int x = width - 1; x >= 0; --x)
      StoreCosts(mean = Towards(LoadCosts(costs + x * pitch), mean, backward[x]),
                 costs + x * pitch);
  }
}

void AggregateColumns(const Planes<uint8_t>& edges, const std::array<float, 256>& links, int begin,
                      int count, CostVolume& volume, Image& masses) {
  constexpr int kMostColumns = 64;
  const Tile region = volume.region();
  const Extent size = region.size;
  const int pitch = volume.pitch();
  std::array<int16_t, kMostColumns> shares;
  std::array<float, kMostColumns> link;
  const auto link_below = [&](int y) HWY_ATTR {
    const uint8_t* steps = edges.Row(region.top + y, 1) + region.left + begin;
    for (int x = 0; x < count; ++x) link[x] = links[steps[x]];
  };
  const auto move = [&](int y, int towards) HWY_ATTR {
    int16_t* own = volume.At(begin, y);
    const int16_t* other = volume.At(begin, towards);
    for (int x = 0; x < count; ++x) {
      for (int at = x * pitch; at < (x + 1) * pitch; at += kCostLanes)
        StoreCosts(Towards(LoadCosts(own + at), LoadCosts(other + at), shares[x]), own + at);
    }
  };
  for (int y = 1; y < size.height; ++y) {
    link_below(y - 1);
    const float* above = masses.Row(y - 1) + begin;
    float* HWY_RESTRICT own = masses.Row(y) + begin;
    for (int x = 0; x < count; ++x) {
      own[x] += link[x] * above[x];
      shares[x] = Share(link[x] * above[x], own[x]);
    }
    move(y, y - 1);
  }
  for (int y = size.height - 2; y >= 0; --y) {
    link_below(y);
    const float* below = masses.Row(y + 1) + begin;
    float* HWY_RESTRICT own = masses.Row(y) + begin;
    for (int x = 0; x < count; ++x) {
      own[x] = (1 - link[x] * link[x]) * own[x] + link[x] * below[x];
      shares[x] = Share(link[x] * below[x], own[x]);
    }
    move(y, y + 1);
  }
}

}  // namespace gibbs::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs {

HWY_EXPORT(AggregateRow);
HWY_EXPORT(AggregateColumns);

void Aggregate(const Planes<uint8_t>& edges, Support support, CostVolume& volume) {
  constexpr int kStrip = 32;
  std::array<float, 256> links{};
  for (int edge = 0; edge < 256; ++edge)
    links[edge] = std::exp(-1 / support.reach - static_cast<float>(edge) / support.contrast);
  const Tile region = volume.region();
  Image masses(region.size, 1);
  ForEachRow(region.size, volume.pitch() / 8, [&](int y) {
    HWY_DYNAMIC_DISPATCH(AggregateRow)
    (edges.Row(region.top + y) + region.left, links, y, volume, masses.Row(y));
  });
  ParallelFor(DivideRoundingUp(region.size.width, kStrip), [&](int strip) {
    HWY_DYNAMIC_DISPATCH(AggregateColumns)
    (edges, links, strip * kStrip, std::min(kStrip, region.size.width - strip * kStrip), volume,
     masses);
  });
}

}  // namespace gibbs
#endif

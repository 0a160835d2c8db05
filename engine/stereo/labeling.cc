#include "engine/stereo/labeling.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <utility>

#include "engine/core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/stereo/labeling.cc"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"
#include "engine/stereo/costs-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::stereo::HWY_NAMESPACE {

double CheapestOfRow(const CostVolume& volume, Point start, std::span<Label> labels) {
  const int pitch = volume.pitch();
  const int16_t* costs = volume.At(start.x, start.y);
  int64_t total = 0;
  for (size_t x = 0; x < labels.size(); ++x, costs += pitch) {
    CostVector least = LoadCosts(costs);
    for (int at = kCostLanes; at < pitch; at += kCostLanes)
      least = hn::Min(least, LoadCosts(costs + at));
    least = hn::MinOfLanes(kCosts, least);
    intptr_t label = 0;
    for (int at = pitch - kCostLanes; at >= 0; at -= kCostLanes) {
      const intptr_t lane = hn::FindFirstTrue(kCosts, LoadCosts(costs + at) == least);
      label = lane < 0 ? label : at + lane;
    }
    labels[x] = static_cast<Label>(label);
    total += hn::GetLane(least);
  }
  return static_cast<double>(total) * CostVolume::kUnit;
}

// One 32-bit gather holds two labels' costs.
void UnaryRow(const CostVolume& volume, int y, Image& unary) {
  constexpr hn::RebindToSigned<FloatTag> kInts;
  const Floats unit = Splat(CostVolume::kUnit);
  for (int x = 0; x < unary.width(); x += kFloatLanes) {
    const auto offsets = hn::Min(hn::Iota(kInts, 0), hn::Set(kInts, unary.width() - 1 - x)) *
                         hn::Set(kInts, 2 * volume.pitch());
    for (int label = 0; label < volume.labels(); label += 2) {
      const auto pair = hn::GatherOffset(
          kInts, reinterpret_cast<const int32_t*>(volume.At(x, y) + label), offsets);
      const std::array costs = {hn::And(pair, hn::Set(kInts, 0xffff)), hn::ShiftRight<16>(pair)};
      for (int i = 0; i < std::min(2, volume.labels() - label); ++i)
        Store(ZeroFrom(unary.width(), x, hn::ConvertTo(kFloats, costs[i]) * unit),
              unary.Row(y, label + i) + x);
    }
  }
}

void RefineRow(const CostVolume& volume, Point start, std::span<const Label> labels, float least,
               float* refined, float* distinctness) {
  constexpr int kBatch = 64;
  const int pitch = volume.pitch();
  const int last = volume.labels() - 1;
  std::array<int, kBatch> below;
  std::array<int, kBatch> own;
  std::array<int, kBatch> above;
  std::array<int, kBatch> rivals;
  for (int begin = 0; begin < std::ssize(labels); begin += kBatch) {
    const int count = std::min(kBatch, static_cast<int>(labels.size()) - begin);
    const int16_t* costs = volume.At(start.x + begin, start.y);
    for (int x = 0; x < count; ++x, costs += pitch) {
      const int label = labels[begin + x];
      const int step = label == 0 || label == last ? 0 : 1;
      below[x] = costs[label - step];
      own[x] = costs[label];
      above[x] = costs[label + step];
      if (distinctness == nullptr) continue;
      CostVector rival = SplatCost(CostVolume::kGreatestCost);
      CostVector distance = hn::Iota(kCosts, 0) - SplatCost(label);
      for (int at = 0; at < pitch; at += kCostLanes, distance = distance + SplatCost(kCostLanes))
        rival = hn::IfThenElse(hn::Abs(distance) > SplatCost(1),
                               hn::Min(rival, LoadCosts(costs + at)), rival);
      rivals[x] = hn::GetLane(hn::MinOfLanes(kCosts, rival));
    }
    for (int x = 0; x < count; ++x) {
      const int rise = std::max(0, std::max(below[x], above[x]) - own[x]);
      const int most = std::min(rise, 2 * own[x]);  // The V's tip is not below zero.
      refined[begin + x] =
          least + static_cast<float>(labels[begin + x]) +
          static_cast<float>(std::min(std::max(below[x] - above[x], -most), most)) /
              static_cast<float>(std::max(1, 2 * rise));
    }
    for (int x = 0; x < count && distinctness != nullptr; ++x)
      distinctness[begin + x] = static_cast<float>(std::max(0, rivals[x] - own[x])) /
                                static_cast<float>(std::max(1, rivals[x]));
  }
}

}  // namespace gibbs::stereo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::stereo {

HWY_EXPORT(CheapestOfRow);
HWY_EXPORT(RefineRow);
HWY_EXPORT(UnaryRow);

double PickCheapest(const CostVolume& volume, Point start, std::span<Label> labels) {
  return HWY_DYNAMIC_DISPATCH(CheapestOfRow)(volume, start, labels);
}

absl::StatusOr<Model> SmoothModel(const CostVolume& volume, const Planes<uint8_t>& edges,
                                  LabelMatrix matrix) {
  // An edge's weight falls from 1 to the first of these, by 1 / e in a step of the second.
  constexpr float kLeastWeight = 0.15F;
  constexpr float kGreyLevels = 10;
  const Tile region = volume.region();

  std::array<float, 256> strengths{};
  for (int edge = 0; edge < 256; ++edge)
    strengths[edge] =
        std::lerp(kLeastWeight, 1.0F, std::exp(static_cast<float>(-edge) / kGreyLevels));
  Image unary(region.size, volume.labels());
  Image weights(region.size, 2);
  ForEachRow(region.size, volume.labels(), [&](int y) {
    HWY_DYNAMIC_DISPATCH(UnaryRow)(volume, y, unary);
    for (const int axis : {0, 1}) {
      const uint8_t* steps = edges.Row(region.top + y, axis) + region.left;
      std::transform(steps, steps + region.size.width, weights.Row(y, axis),
                     [&](uint8_t step) { return strengths[step]; });
    }
  });
  return Model::Create({.unary = Costs(std::move(unary)),
                        .pairwise = std::move(matrix),
                        .weights = Costs(std::move(weights)),
                        .resolution = 0.15});
}

double SmoothModelBytes(Extent extent, int labels, const MrfOptions& options) {
  const ModelSize size{.extent = extent, .labels = labels, .narrow = true};
  return Model::Bytes(size) + SolveMrfBytes(size, options);
}

void RefineLabels(const CostVolume& volume, Point start, std::span<const Label> labels, float least,
                  float* refined, float* distinctness) {
  HWY_DYNAMIC_DISPATCH(RefineRow)(volume, start, labels, least, refined, distinctness);
}

}  // namespace gibbs::stereo
#endif

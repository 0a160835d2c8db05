#include "engine/stereo/labeling.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <utility>

#include "engine/core/opencv_view.h"
#include "engine/core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/stereo/labeling.cc"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"
#include "engine/stereo/costs-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::stereo::HWY_NAMESPACE {

double CheapestOfRow(const CostVolume& volume, int y, Label* labels) {
  const int pitch = volume.pitch();
  const int16_t* costs = volume.At(0, y);
  int64_t total = 0;
  for (int x = 0; x < volume.extent().width; ++x, costs += pitch) {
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

int LeastCost(const int16_t* costs, int begin, int end) {
  int16_t least = CostVolume::kGreatestCost;
  for (int at = begin; at < end; ++at) least = std::min(least, costs[at]);
  return least;
}

}  // namespace gibbs::stereo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::stereo {

HWY_EXPORT(CheapestOfRow);
HWY_EXPORT(LeastCost);

MrfResult PickCheapest(const CostVolume& volume) {
  MrfResult result{Labeling(volume.extent(), 1)};
  const double energy =
      SumOverRows(volume.extent(), volume.pitch() / 8, 0.0, [&](int y, double& sum) {
        sum += HWY_DYNAMIC_DISPATCH(CheapestOfRow)(volume, y, result.labeling.Row(y));
      });
  result.summary.measurement = {energy, 0, energy};
  return result;
}

absl::StatusOr<MrfResult> PickSmoothly(const CostVolume& volume, const Planes<uint8_t>& edges,
                                       LabelMatrix matrix, const MrfOptions& options,
                                       RunControl& control) {
  const Tile region = volume.region();

  std::array<float, 256> strengths{};
  for (int edge = 0; edge < 256; ++edge)
    strengths[edge] = 0.15F + 0.85F * std::exp(static_cast<float>(-edge) / 10);
  Image unary(region.size, volume.labels());
  Image weights(region.size, 2);
  ForEachRow(region.size, volume.labels(), [&](int y) {
    const cv::Mat by_pixel(region.size.width, volume.labels(), CV_16S,
                           const_cast<int16_t*>(volume.At(0, y)), sizeof(int16_t) * volume.pitch());
    cv::Mat(by_pixel.t())
        .convertTo(cv::Mat(volume.labels(), region.size.width, CV_32F, unary.Row(y),
                           sizeof(float) * unary.stride()),
                   CV_32F, CostVolume::kUnit);
    for (const int axis : {0, 1}) {
      const uint8_t* steps = edges.Row(region.top + y, axis) + region.left;
      std::transform(steps, steps + region.size.width, weights.Row(y, axis),
                     [&](uint8_t step) { return strengths[step]; });
    }
  });
  GIBBS_ASSIGN_OR_RETURN(const Model model, Model::Create({.unary = Costs(std::move(unary)),
                                                           .pairwise = std::move(matrix),
                                                           .weights = Costs(std::move(weights)),
                                                           .resolution = 0.15}));
  return SolveMrf(model, options, {}, control);
}

double PickSmoothlyBytes(Extent extent, int labels, const MrfOptions& options) {
  const ModelSize size{.extent = extent, .labels = labels, .narrow = true};
  return Model::Bytes(size) + SolveMrfBytes(size, options);
}

float Distinctness(const int16_t* costs, int label, int labels) {
  const int rival = std::min(HWY_DYNAMIC_DISPATCH(LeastCost)(costs, 0, label - 1),
                             HWY_DYNAMIC_DISPATCH(LeastCost)(costs, label + 2, labels));
  return rival <= costs[label] ? 0
                               : 1 - static_cast<float>(costs[label]) / static_cast<float>(rival);
}

}  // namespace gibbs::stereo
#endif

#include "engine/mrf/cost_profile.h"

#include <bit>
#include <cmath>

#include "engine/core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/mrf/cost_profile.cc"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::mrf::HWY_NAMESPACE {

GIBBS_USE_SIMD_VOCABULARY;

namespace {

// Adds floor(log2(value)) to the typical value's sums, if the value is positive and finite.
HWY_INLINE void CountExponent(double value, CostSummary& summary) {
  const bool counted = value > 0 && value < kForbidden;
  const auto exponent = static_cast<int>(std::bit_cast<uint64_t>(value) >> 52) - 1023;
  summary.exponent_sum += counted ? exponent : 0;
  summary.exponent_count += counted ? 1 : 0;
}

template <class T>
void SummarizeUnaryRow(const Planes<T>& unary, int row, CostSummary& total) {
  constexpr hn::ScalableTag<T> kTag;
  constexpr int kLanes = hn::MaxLanes(kTag);
  const auto infinity = hn::Set(kTag, std::numeric_limits<T>::infinity());
  const auto limit = hn::Set(kTag, std::min<double>(kMaxCost, std::numeric_limits<T>::max()));
  CostSummary summary;
  for (int x = 0; x < unary.width(); x += kLanes) {
    auto least = infinity;
    auto second = infinity;
    auto greatest = hn::Neg(infinity);
    auto integer = hn::FirstN(kTag, kLanes);
    auto finite = integer;
    auto usable = integer;
    for (int label = 0; label < unary.channels(); ++label) {
      const auto cost = hn::Load(kTag, unary.Row(row, label) + x);
      const auto in_range = hn::Abs(cost) <= limit;
      second = hn::Min(second, hn::Max(least, cost));
      least = hn::Min(least, cost);
      greatest = hn::IfThenElse(in_range, hn::Max(greatest, cost), greatest);
      integer = hn::And(integer, hn::Round(cost) == cost);
      finite = hn::And(finite, in_range);
      usable = hn::And(usable, hn::Or(in_range, cost == infinity));
    }
    summary.integers &= hn::AllTrue(kTag, integer);
    summary.has_forbidden |= !hn::AllTrue(kTag, finite);
    if (!hn::AllTrue(kTag, usable) && !summary.invalid) {
      summary.invalid = {row, x + static_cast<int>(hn::FindFirstTrue(kTag, hn::Not(usable)))};
    }
    alignas(kVectorBytes) std::array<std::array<T, kLanes>, 3> lanes;
    hn::StoreU(least, kTag, lanes[0].data());
    hn::StoreU(second, kTag, lanes[1].data());
    hn::StoreU(greatest, kTag, lanes[2].data());
    for (int lane = 0; lane < std::min(kLanes, unary.width() - x); ++lane) {
      const double minimum = lanes[0][lane];
      if (minimum == kForbidden && !summary.infeasible) summary.infeasible = {row, x + lane};
      summary.total += minimum;
      summary.total_magnitude += std::abs(minimum);
      summary.greatest = std::max(summary.greatest, lanes[2][lane] - minimum);
      CountExponent(lanes[1][lane] - minimum, summary);
    }
  }
  total += summary;
}

template <class T>
void SummarizeWeightRow(const Planes<T>& weights, int row, CostSummary& total) {
  CostSummary summary;
  for (int channel = 0; channel < weights.channels(); ++channel) {
    const T* values = weights.Row(row, channel);
    for (int x = 0; x < weights.width(); ++x) {
      const double weight = values[x];
      if (!(weight >= 0 && weight <= kMaxCost) && !summary.invalid) summary.invalid = {row, x};
      summary.integers &= weight == std::floor(weight);
      summary.total += weight;
      summary.greatest = std::max(summary.greatest, weight);
      CountExponent(weight, summary);
    }
  }
  total += summary;
}

}  // namespace

void SummarizeRow(const Costs& costs, bool unary, int row, CostSummary& summary) {
  costs.Visit([&](const auto& planes) HWY_ATTR {
    unary ? SummarizeUnaryRow(planes, row, summary) : SummarizeWeightRow(planes, row, summary);
  });
}

}  // namespace gibbs::mrf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::mrf {
namespace {

HWY_EXPORT(SummarizeRow);

CostSummary Summarize(const Costs& costs, bool unary) {
  return SumOverRows(costs.extent(), costs.channels(), CostSummary{},
                     [&](int row, CostSummary& sum) {
                       HWY_DYNAMIC_DISPATCH(SummarizeRow)(costs, unary, row, sum);
                     });
}

}  // namespace

double CostSummary::Typical() const {
  return exponent_count > 0 ? std::exp2(exponent_sum / static_cast<double>(exponent_count)) : 0;
}

CostSummary& CostSummary::operator+=(const CostSummary& later) {
  integers &= later.integers;
  total += later.total;
  total_magnitude += later.total_magnitude;
  greatest = std::max(greatest, later.greatest);
  exponent_sum += later.exponent_sum;
  exponent_count += later.exponent_count;
  has_forbidden |= later.has_forbidden;
  if (!invalid) invalid = later.invalid;
  if (!infeasible) infeasible = later.infeasible;
  return *this;
}

CostSummary SummarizeUnary(const Costs& unary) { return Summarize(unary, true); }
CostSummary SummarizeWeights(const Costs& weights) { return Summarize(weights, false); }

}  // namespace gibbs::mrf
#endif

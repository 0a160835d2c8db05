#include "engine/mrf/cost_profile.h"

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
      summary.CountExponent(lanes[1][lane] - minimum);
    }
  }
  total += summary;
}

// A row's padding is zero, which counts for nothing.
template <class T>
void SummarizeWeightRow(const Planes<T>& weights, int row, CostSummary& total) {
  constexpr hn::ScalableTag<T> kTag;
  constexpr hn::RebindToSigned<decltype(kTag)> kBitsTag;
  constexpr int kLanes = hn::MaxLanes(kTag);
  constexpr int kRun = 256;  // Short enough for the exponents' sums to fit their lanes.
  const auto zero = hn::Zero(kTag);
  const auto limit = hn::Set(kTag, std::min<double>(kMaxCost, std::numeric_limits<T>::max()));
  CostSummary summary;
  for (int channel = 0; channel < weights.channels(); ++channel) {
    const T* values = weights.Row(row, channel);
    auto least = zero;
    auto greatest = zero;
    auto integer = hn::FirstN(kTag, kLanes);
    std::array<double, kLanes> sums{};
    for (int start = 0; start < weights.width(); start += kRun) {
      auto exponents = hn::Zero(kBitsTag);
      for (int x = start; x < std::min(weights.width(), start + kRun); x += kLanes) {
        const auto weight = hn::Load(kTag, values + x);
        const auto size = hn::Abs(weight);
        if (!hn::AllTrue(kTag, size <= limit) && !summary.invalid) {
          summary.invalid = {row,
                             x + static_cast<int>(hn::FindFirstTrue(kTag, hn::Not(size <= limit)))};
        }
        least = hn::Min(least, weight);
        greatest = hn::Max(greatest, size);
        integer = hn::And(integer, hn::Round(weight) == weight);
        exponents = exponents +
                    hn::ShiftRight<std::numeric_limits<T>::digits - 1>(hn::BitCast(kBitsTag, size));
        summary.exponent_count += static_cast<int64_t>(hn::CountTrue(kTag, size > zero));
        for (int lane = 0; lane < kLanes; ++lane) sums[lane] += values[x + lane];
      }
      summary.exponent_sum += static_cast<double>(hn::GetLane(hn::SumOfLanes(kBitsTag, exponents)));
    }
    for (const double sum : sums) summary.total += sum;
    summary.integers &= hn::AllTrue(kTag, integer);
    summary.has_negative |= !hn::AllFalse(kTag, least < zero);
    summary.greatest =
        std::max<double>(summary.greatest, hn::GetLane(hn::MaxOfLanes(kTag, greatest)));
  }
  constexpr double kExponentBias = std::numeric_limits<T>::max_exponent - 1;
  summary.exponent_sum -= kExponentBias * static_cast<double>(summary.exponent_count);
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
  has_negative |= later.has_negative;
  has_forbidden |= later.has_forbidden;
  if (!invalid) invalid = later.invalid;
  if (!infeasible) infeasible = later.infeasible;
  return *this;
}

CostSummary SummarizeUnary(const Costs& unary) { return Summarize(unary, true); }
CostSummary SummarizeWeights(const Costs& weights) { return Summarize(weights, false); }

}  // namespace gibbs::mrf
#endif

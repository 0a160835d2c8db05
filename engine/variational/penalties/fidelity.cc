#include "engine/variational/penalties/fidelity.h"

#include <algorithm>
#include <utility>

#include "engine/core/arithmetic.h"
#include "engine/core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/variational/penalties/fidelity.cc"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>
#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::variational::HWY_NAMESPACE {

GIBBS_USE_SIMD_VOCABULARY;

namespace {

constexpr float kTiny = 1e-12F;

// The root of y^2 - 2 half y - product that is at least 0, without cancellation.
HWY_INLINE Floats PositiveRoot(Floats half, Floats product) {
  const Floats sum = hn::Abs(half) + hn::Sqrt(hn::MulAdd(half, half, product));
  return hn::IfThenElse(half < Splat(0), product / hn::Max(sum, Splat(kTiny)), sum);
}

HWY_INLINE Floats BoundedExp(Floats power) {
  return hn::Exp(kFloats, hn::Clamp(power, Splat(-60), Splat(60)));
}

HWY_INLINE Floats PoissonCost(Floats mean, Floats count) {
  mean = hn::Max(mean, Splat(kTiny));
  return hn::MulAdd(count, hn::Log(kFloats, hn::Max(count, Splat(kTiny)) / mean), mean - count);
}

HWY_INLINE Floats Cost(Likelihood likelihood, float spread, Floats y, Floats z) {
  switch (likelihood) {
    case Likelihood::kGaussian:
      return (y - z) * (y - z) * Splat(0.5F);
    case Likelihood::kLaplace:
      return hn::Abs(y - z);
    case Likelihood::kPoisson:
      return PoissonCost(y, z);
    case Likelihood::kRootPoisson:
      return PoissonCost(y * y * Splat(0.25F), z);
    case Likelihood::kLogGamma:
      return ((y - z) * Splat(spread) + BoundedExp((z - y) * Splat(spread)) - Splat(1)) *
             Splat(1 / (spread * spread));
    case Likelihood::kNonnegative:
      break;
  }
  return Splat(0);
}

// Solves d - target + step (1 - exp(-d)) = 0 by Newton's method, which rises to it from below.
HWY_INLINE Floats LogGammaProx(Floats target, Floats step) {
  const Floats pull =
      hn::Min(hn::ZeroIfNegative(hn::Neg(target)) / hn::Max(step, Splat(kTiny)), Splat(1e20F));
  Floats d =
      hn::Max(target - step, hn::Max(hn::Min(target, Splat(0)), hn::Neg(hn::Log1p(kFloats, pull))));
  for (int round = 0; round < 4; ++round) {
    const Floats slope = step * BoundedExp(hn::Neg(d));
    d = d - (d - target + step - slope) / (Splat(1) + slope);
  }
  return d;
}

HWY_INLINE Floats ProximalMap(Likelihood likelihood, float spread, Floats y, Floats z,
                              Floats step) {
  switch (likelihood) {
    case Likelihood::kGaussian:
      return hn::MulAdd(step / (step + Splat(1)), z - y, y);
    case Likelihood::kLaplace:
      return hn::Clamp(z, y - step, y + step);
    case Likelihood::kPoisson:
      return PositiveRoot((y - step) * Splat(0.5F), step * z);
    case Likelihood::kRootPoisson:
      return PositiveRoot(y / (step + Splat(2)), Splat(4) * step * z / (step + Splat(2)));
    case Likelihood::kLogGamma:
      return hn::MulAdd(LogGammaProx((y - z) * Splat(spread), step), Splat(1 / spread), z);
    case Likelihood::kNonnegative:
      break;
  }
  return hn::ZeroIfNegative(y);
}

// Adds up `use(y, z, weight, x, channel)` over a row.
template <class Use>
HWY_INLINE double SumOverRow(const Observed& observed, const Image& y, int row, Use use) {
  const bool observes = !observed.values.empty();
  const int width = y.width();
  double total = 0;
  for (int channel = 0; channel < (observes ? observed.values.channels() : observed.channels);
       ++channel) {
    const float* own = y.Row(row, channel);
    const float* values = observes ? observed.values.Row(row, channel) : own;
    const float* weights =
        observed.weights.empty() ? nullptr : observed.weights.Row(row, channel / observed.channels);
    Floats sum = Splat(0);
    for (int x = 0; x < width; x += kFloatLanes) {
      const Floats weight = weights == nullptr ? Splat(1) : Load(weights + x);
      sum = sum + ZeroFrom(width, x, use(Load(own + x), Load(values + x), weight, x, channel));
    }
    total += SumOf(sum);
  }
  return total;
}

// Replaces each y of a row with `change(y, z, weight)`, and adds up the products of old and new.
template <class Change>
HWY_INLINE double ChangeRow(const Observed& observed, Image& image, int row, Change change) {
  float* const first = image.Row(row);
  const ptrdiff_t stride = image.stride();
  const int width = image.width();
  return SumOverRow(observed, image, row,
                    [=](Floats y, Floats z, Floats weight, int x, int channel) HWY_ATTR {
                      const Floats changed = ZeroFrom(width, x, change(y, z, weight));
                      Store(changed, first + channel * stride + x);
                      return y * changed;
                    });
}

}  // namespace

double FidelityCost(const Observed& observed, const Image& image, int row) {
  const auto spread = static_cast<float>(observed.spread);
  return SumOverRow(observed, image, row,
                    [&](Floats y, Floats z, Floats weight, int /*x*/, int /*channel*/)
                        HWY_ATTR { return weight * Cost(observed.likelihood, spread, y, z); });
}

void ConstantCost(const Observed& observed, float value, int channel, int row, Image& costs) {
  for (int x = 0; x < costs.width(); x += kFloatLanes) {
    const Floats weight = observed.weights.empty()
                              ? Splat(1)
                              : Load(observed.weights.Row(row, channel / observed.channels) + x);
    const Floats cost = Cost(observed.likelihood, static_cast<float>(observed.spread), Splat(value),
                             Load(observed.values.Row(row, channel) + x));
    Store(ZeroFrom(costs.width(), x, weight * cost), costs.Row(row) + x);
  }
}

void FidelityProx(const Observed& observed, float step, ProxPart part, Image& image, int row) {
  const auto spread = static_cast<float>(observed.spread);
  ChangeRow(observed, image, row,
            [=, likelihood = observed.likelihood](Floats y, Floats z, Floats weight) HWY_ATTR {
              const Floats point = ProximalMap(likelihood, spread, y, z, weight * Splat(step));
              return part == ProxPart::kPoint ? point : y - point;
            });
}

// y <- weight (y - share z).
double WeighMisfit(const Observed& observed, float share, Image& image, int row) {
  return ChangeRow(observed, image, row, [=](Floats y, Floats z, Floats weight) HWY_ATTR {
    return weight * hn::NegMulAdd(Splat(share), z, y);
  });
}

}  // namespace gibbs::variational::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::variational {

HWY_EXPORT(FidelityCost);
HWY_EXPORT(ConstantCost);
HWY_EXPORT(FidelityProx);
HWY_EXPORT(WeighMisfit);

Fidelity::Fidelity(Observed observed) : observed_(std::move(observed)) {
  // Poisson's curvature is 1 / y.
  if (observed_.likelihood == Likelihood::kPoisson)
    stiffness_ = 1 / std::max(0.1, Mean(observed_.values));
}

Image Fidelity::CostsOf(float value, int channel) const {
  Image costs(observed_.values.extent(), 1);
  ForEachRow(costs.extent(), 1, [&](int row) {
    HWY_DYNAMIC_DISPATCH(ConstantCost)(observed_, value, channel, row, costs);
  });
  return costs;
}

double Fidelity::Value(const Image& y) const {
  return SumOverRows(y.extent(), y.channels(), 0.0, [&](int row, double& sum) {
    sum += HWY_DYNAMIC_DISPATCH(FidelityCost)(observed_, y, row);
  });
}

void Fidelity::ProxRow(double step, ProxPart part, Image& y, int row) const {
  HWY_DYNAMIC_DISPATCH(FidelityProx)(observed_, static_cast<float>(step), part, y, row);
}

void Fidelity::Differentiate(Image& y, int row) {
  HWY_DYNAMIC_DISPATCH(WeighMisfit)(observed_, 1, y, row);
}

double Fidelity::Curve(Image& direction, int row) const {
  if (IsUniform()) return Dot(direction, direction, row);
  return HWY_DYNAMIC_DISPATCH(WeighMisfit)(observed_, 0, direction, row);
}

}  // namespace gibbs::variational
#endif

#include "engine/variational/solvers/tv_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/variational/solvers/tv_kernels.cc"
#include <hwy/foreach_target.h>

#include "engine/core/norms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::variational::HWY_NAMESPACE {

GIBBS_USE_SIMD_VOCABULARY;

namespace {

void Descend(const TvLayout& layout, float tau, float theta, const float* noisy, const float* dual,
             const float* dual_above, float* primal, float* extrapolated) {
  const auto [width, channels, stride, offset, inverse_lambda] = layout;
  const Floats rate = Splat(tau / (1 + tau));
  for (ptrdiff_t channel = 0; channel < channels; ++channel) {
    const ptrdiff_t at = channel * stride;
    for (int x = 0; x < width; x += kFloatLanes) {
      const Floats previous = Load(primal + at + x);
      const Floats flux =
          Divergence(dual + 2 * at, dual + 2 * at + stride, dual_above + 2 * at + stride, x);
      const Floats pull =
          hn::MulAdd(Load(noisy + at + x) - Splat(offset), Splat(inverse_lambda), flux - previous);
      Store(hn::MulAdd(rate, pull, previous), primal + at + x);
      Store(hn::MulAdd(rate * Splat(1 + theta), pull, previous), extrapolated + at + x);
    }
  }
}

// kChannels is 0 where the count is known only at run time.
template <class Norm, int kChannels>
void Ascend(const TvLayout& layout, float sigma, const float* extrapolated,
            const float* extrapolated_below, float* dual) {
  const int width = layout.width;
  const ptrdiff_t stride = layout.stride;
  const ptrdiff_t end = (kChannels > 0 ? kChannels : layout.channels) * stride;
  const auto stepped = [&](ptrdiff_t at, int x) HWY_ATTR {
    const Field slope = Gradient(extrapolated + at, extrapolated_below + at, x, width);
    return Field{hn::MulAdd(Splat(sigma), slope.x, Load(dual + 2 * at + x)),
                 hn::MulAdd(Splat(sigma), slope.y, Load(dual + 2 * at + stride + x))};
  };
  for (int x = 0; x < width; x += kFloatLanes) {
    Norm norm;
    const Field first = stepped(0, x);
    norm.Add(first);
    for (ptrdiff_t at = stride; kChannels != 1 && at < end; at += stride) norm.Add(stepped(at, x));
    const Field factor = norm.Projection();
    const auto project = [&](ptrdiff_t at, Field field) HWY_ATTR {
      Store(field.x * factor.x, dual + 2 * at + x);
      Store(field.y * factor.y, dual + 2 * at + stride + x);
    };
    project(0, first);
    for (ptrdiff_t at = stride; kChannels != 1 && at < end; at += stride)
      project(at, stepped(at, x));
  }
}

// The gap is sum |grad v| - p . grad v + (v - f - div p)^2 / 2. Every pixel's share is at least
// zero, so no large sums cancel.
template <class Norm, int kChannels>
TvSums Measure(const TvLayout& layout, const float* noisy, const float* primal,
               const float* primal_below, const float* dual, const float* dual_above) {
  const auto [width, channels, stride, offset, inverse_lambda] = layout;
  constexpr int kColumnsPerSum = 64 * kFloatLanes;  // Keeps single-precision sums short.
  TvSums sums;
  for (int start = 0; start < width; start += kColumnsPerSum) {
    Floats data = Splat(0);
    Floats prior = Splat(0);
    Floats gap = Splat(0);
    for (int x = start; x < std::min(width, start + kColumnsPerSum); x += kFloatLanes) {
      Norm norm;
      Floats slack = Splat(0);
      for (ptrdiff_t channel = 0; channel < (kChannels > 0 ? kChannels : channels); ++channel) {
        const ptrdiff_t at = channel * stride;
        const float* dual_x = dual + 2 * at;
        const float* dual_y = dual_x + stride;
        const Field slope = Gradient(primal + at, primal_below + at, x, width);
        norm.Add(slope);
        const Floats residual = hn::NegMulAdd(Load(noisy + at + x) - Splat(offset),
                                              Splat(inverse_lambda), Load(primal + at + x));
        const Floats mismatch =
            residual - Divergence(dual_x, dual_y, dual_above + 2 * at + stride, x);
        data = data + ZeroFrom(width, x, residual * residual);
        slack = hn::MulAdd(mismatch * Splat(0.5F), mismatch, slack);
        slack = hn::NegMulAdd(Load(dual_x + x), slope.x, slack);
        slack = hn::NegMulAdd(Load(dual_y + x), slope.y, slack);
      }
      prior = prior + norm.Value();
      gap = gap + ZeroFrom(width, x, slack + norm.Value());
    }
    sums += {SumOf(data) / 2, SumOf(prior), SumOf(gap)};
  }
  return sums;
}

void Rescale(const TvLayout& layout, float add, float multiply, float then_add, const float* from,
             float* to) {
  for (ptrdiff_t at = 0; at < layout.channels * layout.stride; at += layout.stride) {
    for (int x = 0; x < layout.width; x += kFloatLanes) {
      const Floats value =
          hn::MulAdd(Load(from + at + x) + Splat(add), Splat(multiply), Splat(then_add));
      Store(ZeroFrom(layout.width, x, value), to + at + x);
    }
  }
}

template <class Norm>
TvKernels KernelsFor(int channels) {
  if (channels == 1) return {Descend, Ascend<Norm, 1>, Measure<Norm, 1>, Rescale};
  return {Descend, Ascend<Norm, 0>, Measure<Norm, 0>, Rescale};
}

}  // namespace

TvKernels TvKernelsForTarget(TvNorm norm, int channels) {
  return norm == TvNorm::kIsotropic ? KernelsFor<IsotropicNorm>(channels)
                                    : KernelsFor<AnisotropicNorm>(channels);
}

}  // namespace gibbs::variational::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::variational {

HWY_EXPORT(TvKernelsForTarget);

TvKernels SelectTvKernels(TvNorm norm, int channels) {
  return HWY_DYNAMIC_DISPATCH(TvKernelsForTarget)(norm, channels);
}

}  // namespace gibbs::variational
#endif

#include "engine/motion/flow_steps.h"

#include <algorithm>
#include <array>

#include "engine/core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/motion/flow_steps.cc"
#include <hwy/foreach_target.h>

#include "engine/core/norms-inl.h"
#include "engine/core/simd-inl.h"
#include "engine/core/stencils-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::motion::HWY_NAMESPACE {

GIBBS_USE_SIMD_VOCABULARY;

namespace {

// The gradient of u or v, less that which the prior expects.
HWY_INLINE Field Strain(const FlowPrior& prior, const float* expected, const float* own,
                        const float* below, int part, int x) {
  const ptrdiff_t stride = prior.weights.stride();
  const Field slope =
      Gradient(own + part * stride, below + part * stride, x, prior.weights.width());
  if (expected == nullptr) return slope;
  return {slope.x - Load(expected + 2 * part * stride + x),
          slope.y - Load(expected + (2 * part + 1) * stride + x)};
}

}  // namespace

// The dual is kept divided by lambda.
void DescendFlow(const FlowPrior& prior, float step, const Image& terms, int row, const float* dual,
                 const float* dual_above, float* flow, float* extrapolated) {
  const ptrdiff_t stride = terms.stride();
  const int width = terms.width();
  const float* data = terms.Row(row);
  const Floats push = Splat(step * prior.lambda);
  const bool absolute = prior.model == FlowModel::kTvL1;
  for (int x = 0; x < width; x += kFloatLanes) {
    const auto term = [&](int channel) HWY_ATTR { return Load(data + channel * stride + x); };
    const Field previous{Load(flow + x), Load(flow + stride + x)};
    const Floats u =
        hn::MulAdd(push, Divergence(dual, dual + stride, dual_above + stride, x), previous.x);
    const Floats v = hn::MulAdd(
        push, Divergence(dual + 2 * stride, dual + 3 * stride, dual_above + 3 * stride, x),
        previous.y);
    Field next;
    if (absolute) {
      const Floats move =
          hn::Clamp(hn::MulAdd(term(0), u, hn::MulAdd(term(1), v, term(2))) * term(3), Splat(-step),
                    Splat(step));
      next = {hn::NegMulAdd(move, term(0), u), hn::NegMulAdd(move, term(1), v)};
    } else {
      next = {hn::MulAdd(term(0), u, hn::MulAdd(term(1), v, term(3))),
              hn::MulAdd(term(1), u, hn::MulAdd(term(2), v, term(4)))};
    }
    Store(next.x, flow + x);
    Store(next.y, flow + stride + x);
    Store(next.x + next.x - previous.x, extrapolated + x);
    Store(next.y + next.y - previous.y, extrapolated + stride + x);
  }
}

void AscendFlow(const FlowPrior& prior, float step, int row, const float* extrapolated,
                const float* below, float* dual) {
  const ptrdiff_t stride = prior.weights.stride();
  const int width = prior.weights.width();
  const float* weights = prior.weights.Row(row);
  const float* expected = prior.slopes.empty() ? nullptr : prior.slopes.Row(row);
  const FlowModel model = prior.model;
  const float length = 1 / (8 * step * prior.lambda);
  for (int x = 0; x < width; x += kFloatLanes) {
    std::array<Field, 2> flux;
    std::array<Floats, 2> squares;
    for (int part = 0; part < 2; ++part) {
      const Field slope = Strain(prior, expected, extrapolated, below, part, x);
      flux[part] = {hn::MulAdd(Splat(length), slope.x, Load(dual + 2 * part * stride + x)),
                    hn::MulAdd(Splat(length), slope.y, Load(dual + (2 * part + 1) * stride + x))};
      squares[part] = hn::MulAdd(flux[part].x, flux[part].x, flux[part].y * flux[part].y);
    }
    std::array<Floats, 2> factors;
    if (model == FlowModel::kRobust) {
      const Floats weight = Load(weights + x);
      factors.fill(hn::Min(Splat(1), weight * hn::ApproximateReciprocalSqrt(
                                                  squares[0] + squares[1] + Splat(1e-12F))));
    } else if (model == FlowModel::kTvL1) {
      factors = {UnitBallFactor(squares[0]), UnitBallFactor(squares[1])};
    } else {
      factors.fill(Splat(1 / (1 + length)));
    }
    for (int part = 0; part < 2; ++part) {
      Store(flux[part].x * factors[part], dual + 2 * part * stride + x);
      Store(flux[part].y * factors[part], dual + (2 * part + 1) * stride + x);
    }
  }
}

double FlowPriorOfRow(const FlowPrior& prior, const Image& flow, int row) {
  const float* expected = prior.slopes.empty() ? nullptr : prior.slopes.Row(row);
  Floats sum = Splat(0);
  for (int x = 0; x < flow.width(); x += kFloatLanes) {
    const auto square = [&](int part) HWY_ATTR {
      const Field slope = Strain(prior, expected, flow.Row(row),
                                 flow.Row(std::min(row + 1, flow.rows() - 1)), part, x);
      return hn::MulAdd(slope.x, slope.x, slope.y * slope.y);
    };
    const Floats u = square(0);
    const Floats v = square(1);
    sum = sum + (prior.model == FlowModel::kRobust
                     ? Load(prior.weights.Row(row) + x) * hn::Sqrt(u + v)
                 : prior.model == FlowModel::kTvL1 ? hn::Sqrt(u) + hn::Sqrt(v)
                                                   : (u + v) * Splat(0.5F));
  }
  return SumOf(sum);
}

}  // namespace gibbs::motion::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::motion {

HWY_EXPORT(DescendFlow);
HWY_EXPORT(AscendFlow);
HWY_EXPORT(FlowPriorOfRow);

float FlowPrior::step() const { return (model == FlowModel::kHornSchunck ? 2.0F : 0.1F) / lambda; }

double FlowPrior::Energy(const Image& flow) const {
  return lambda * SumOverRows(flow.extent(), 2, 0.0, [&](int row, double& sum) {
           sum += HWY_DYNAMIC_DISPATCH(FlowPriorOfRow)(*this, flow, row);
         });
}

void IterateFlow(const FlowPrior& prior, const Image& terms, int iterations,
                 variational::Wavefront& wavefront) {
  const float step = prior.step();
  const auto descend = HWY_DYNAMIC_DISPATCH(DescendFlow);
  const auto ascend = HWY_DYNAMIC_DISPATCH(AscendFlow);
  for (int left = iterations; left > 0; left -= variational::Wavefront::Depth(left)) {
    wavefront.Pass(
        variational::Wavefront::Depth(left),
        [&](int /*level*/, int row, const float* dual, const float* above, float* flow,
            float* extrapolated) {
          descend(prior, step, terms, row, dual, above, flow, extrapolated);
        },
        [&](int /*level*/, int row, const float* extrapolated, const float* below, float* dual) {
          ascend(prior, step, row, extrapolated, below, dual);
        });
  }
}

}  // namespace gibbs::motion
#endif

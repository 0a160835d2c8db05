#include "engine/motion/flow_terms.h"

#include <algorithm>
#include <array>
#include <utility>

#include "engine/core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/motion/flow_terms.cc"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"
#include "engine/motion/slopes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::motion::HWY_NAMESPACE {
namespace {

// Of the robust model, fitted on the Middlebury pairs. Below the first two, in grey levels, a slope
// or its change is taken for noise.
constexpr float kFlatSlope = 4;
constexpr float kFlatBend = 1.3F;
constexpr float kBrightnessShare = 0.3F;
constexpr float kRounding = 0.02F;  // Of the absolute value's corner, in pixels.

// (1/2) (w - w0)' H (w - w0) + g' (w - w0), from a sum of squares of linear functions.
struct Quadratic {
  HWY_INLINE Quadratic() : xx(Splat(0)), xy(xx), yy(xx), x(xx), y(xx), squares(xx) {}

  HWY_INLINE void Add(Floats weight, Floats value, Field slope) {
    const Floats wx = weight * slope.x;
    const Floats wy = weight * slope.y;
    xx = hn::MulAdd(wx, slope.x, xx);
    xy = hn::MulAdd(wx, slope.y, xy);
    yy = hn::MulAdd(wy, slope.y, yy);
    x = hn::MulAdd(wx, value, x);
    y = hn::MulAdd(wy, value, y);
    squares = hn::MulAdd(weight * value, value, squares);
  }

  HWY_INLINE void AddNormalized(Floats value, Field slope, Floats flat) {
    Add(hn::ApproximateReciprocal(hn::MulAdd(slope.x, slope.x, hn::MulAdd(slope.y, slope.y, flat))),
        value, slope);
  }

  HWY_INLINE void Add(Floats weight, const Quadratic& other) {
    xx = hn::MulAdd(weight, other.xx, xx);
    xy = hn::MulAdd(weight, other.xy, xy);
    yy = hn::MulAdd(weight, other.yy, yy);
    x = hn::MulAdd(weight, other.x, x);
    y = hn::MulAdd(weight, other.y, y);
  }

  Floats xx, xy, yy, x, y, squares;
};

// A channel's value and derivatives at a vector of pixels.
struct Jet {
  Floats value;
  Field slope;
  Floats xx, xy, yy;
};

// Rows -2 to 2. First derivatives have five taps.
HWY_INLINE Jet JetAt(const std::array<const float*, 5>& rows, ptrdiff_t at) {
  const auto pixel = [&](int dx, int dy) HWY_ATTR { return Load(rows[2 + dy] + at + dx); };
  const auto slope = [&](int dx, int dy) HWY_ATTR {
    return hn::MulAdd(pixel(dx, dy) - pixel(-dx, -dy), Splat(2.0F / 3),
                      (pixel(-2 * dx, -2 * dy) - pixel(2 * dx, 2 * dy)) * Splat(1.0F / 12));
  };
  const Floats value = pixel(0, 0);
  // Near that of the first derivative taken twice.
  const auto bend = [&](int dx, int dy) HWY_ATTR {
    return hn::MulAdd(
        pixel(dx, dy) + pixel(-dx, -dy) - value - value, Splat(0.2F),
        (pixel(2 * dx, 2 * dy) + pixel(-2 * dx, -2 * dy) - value - value) * Splat(0.25F));
  };
  return {value,
          {slope(1, 0), slope(0, 1)},
          bend(1, 0),
          (pixel(1, 1) - pixel(-1, 1) - pixel(1, -1) + pixel(-1, -1)) * Splat(0.33F),
          bend(0, 1)};
}

HWY_INLINE std::array<const float*, 5> RowsAround(const Image& image, int row) {
  std::array<const float*, 5> rows{};
  for (int at = 0; at < 5; ++at)
    rows[at] = image.Row(std::clamp(row + at - 2, 0, image.rows() - 1));
  return rows;
}

template <FlowModel kModel>
double LinearizeRowOf(const FlowPair& pair, float step, int row, Image& terms) {
  const int width = pair.first.width();
  const int channels = pair.first.channels();
  const auto first = RowsAround(pair.first, row);
  const auto warped = RowsAround(pair.warped, row);
  const Floats half = Splat(0.5F);
  const Floats share = Splat(1.0F / static_cast<float>(channels));
  Floats energy = Splat(0);
  for (int x = 0; x < width; x += kFloatLanes) {
    // The derivatives need two pixels on either side.
    Floats valid =
        row < 1 || row + 1 >= pair.first.rows() ? Splat(0) : Load(pair.inside.Row(row) + x);
    valid = ZeroFrom(width - 2, x, valid - ZeroFrom(2, x, valid));
    const Field flow{Load(pair.flow.Row(row, 0) + x), Load(pair.flow.Row(row, 1) + x)};
    const auto store = [&](int channel, Floats value)
                           HWY_ATTR { Store(value, terms.Row(row, channel) + x); };
    Quadratic brightness;
    Quadratic gradient;
    for (int channel = 0; channel < channels; ++channel) {
      const Jet a = JetAt(first, channel * pair.first.stride() + x);
      const Jet b = JetAt(warped, channel * pair.first.stride() + x);
      const Floats residual = b.value - a.value;
      const Field slope{(a.slope.x + b.slope.x) * half, (a.slope.y + b.slope.y) * half};
      if constexpr (kModel == FlowModel::kTvL1) {
        store(0, valid * slope.x);
        store(1, valid * slope.y);
        store(2, residual - slope.x * flow.x - slope.y * flow.y);
        store(3, Splat(1) / (slope.x * slope.x + slope.y * slope.y + Splat(1e-9F)));
        energy = hn::MulAdd(valid, hn::Abs(residual), energy);
      } else if constexpr (kModel == FlowModel::kHornSchunck) {
        brightness.Add(Splat(1), residual, slope);
      } else {
        const Floats xy = (a.xy + b.xy) * half;
        brightness.AddNormalized(residual, slope, Splat(kFlatSlope * kFlatSlope));
        gradient.AddNormalized(b.slope.x - a.slope.x, {(a.xx + b.xx) * half, xy},
                               Splat(kFlatBend * kFlatBend));
        gradient.AddNormalized(b.slope.y - a.slope.y, {xy, (a.yy + b.yy) * half},
                               Splat(kFlatBend * kFlatBend));
      }
    }
    if constexpr (kModel == FlowModel::kTvL1) continue;
    Quadratic total;
    if constexpr (kModel == FlowModel::kHornSchunck) {
      total.Add(valid, brightness);
      energy = hn::MulAdd(valid * half, brightness.squares, energy);
    } else {
      // Each root is replaced by the parabola that touches it.
      for (const auto& [part, weight] :
           {std::pair(&brightness, kBrightnessShare), {&gradient, 1.0F}}) {
        const Floats size =
            hn::Sqrt(hn::MulAdd(part->squares, share, Splat(kRounding * kRounding)));
        total.Add(valid * Splat(weight) * share / size, *part);
        energy = hn::MulAdd(valid * Splat(weight), size, energy);
      }
    }
    const Floats length = Splat(step);
    const Floats xx = hn::MulAdd(length, total.xx, Splat(1));
    const Floats yy = hn::MulAdd(length, total.yy, Splat(1));
    const Floats xy = length * total.xy;
    const Floats inverse = Splat(1) / hn::Max(hn::MulSub(xx, yy, xy * xy), xx + yy - Splat(1));
    // The step keeps the flow where it is if grad q is zero there.
    const Field moved{hn::MulAdd(length, total.x, flow.x), hn::MulAdd(length, total.y, flow.y)};
    store(0, yy * inverse);
    store(1, hn::Neg(xy * inverse));
    store(2, xx * inverse);
    store(3, hn::NegMulAdd(hn::MulSub(yy, moved.x, xy * moved.y), inverse, flow.x));
    store(4, hn::NegMulAdd(hn::MulSub(xx, moved.y, xy * moved.x), inverse, flow.y));
  }
  return SumOf(energy);
}

}  // namespace

double LinearizeFlowRow(FlowModel model, const FlowPair& pair, float step, int row, Image& terms) {
  if (model == FlowModel::kRobust)
    return LinearizeRowOf<FlowModel::kRobust>(pair, step, row, terms);
  return (model == FlowModel::kTvL1
              ? LinearizeRowOf<FlowModel::kTvL1>
              : LinearizeRowOf<FlowModel::kHornSchunck>)(pair, step, row, terms);
}

void EdgeWeightRow(const Image& picture, float floor, int row, float* weights) {
  constexpr float kEdge = 30;  // The step in grey levels that halves a weight.
  for (int x = 0; x < picture.width(); x += kFloatLanes) {
    Floats square = Splat(0);
    for (int channel = 0; channel < picture.channels(); ++channel) {
      const Field slope =
          Gradient(picture.Row(row, channel),
                   picture.Row(std::min(row + 1, picture.rows() - 1), channel), x, picture.width());
      square = hn::Max(square, hn::MulAdd(slope.x, slope.x, slope.y * slope.y));
    }
    Store(
        Splat(floor) + Splat(1 - floor) / hn::MulAdd(square, Splat(1 / (kEdge * kEdge)), Splat(1)),
        weights + x);
  }
}

void VisibilityRow(const FlowPair& pair, int row, float* visibility) {
  constexpr float kConvergence = 0.2F;
  constexpr float kResidual = 15;
  const int channels = pair.first.channels();
  for (int x = 0; x < pair.first.width(); x += kFloatLanes) {
    const Floats convergence =
        hn::Min(CentralSlope(pair.flow, row, 0, x).x + CentralSlope(pair.flow, row, 1, x).y,
                Splat(0)) *
        Splat(1 / kConvergence);
    Floats square = Splat(0);
    for (int channel = 0; channel < channels; ++channel) {
      const Floats residual =
          Load(pair.warped.Row(row, channel) + x) - Load(pair.first.Row(row, channel) + x);
      square = hn::MulAdd(residual, residual, square);
    }
    const Floats doubt = hn::MulAdd(
        convergence, convergence,
        square * Load(pair.inside.Row(row) + x) * Splat(1 / (kResidual * kResidual * channels)));
    const Floats root = Splat(1) / hn::MulAdd(doubt, Splat(0.25F), Splat(1));
    Store(root * root, visibility + x);
  }
}

}  // namespace gibbs::motion::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::motion {

HWY_EXPORT(LinearizeFlowRow);
HWY_EXPORT(EdgeWeightRow);
HWY_EXPORT(VisibilityRow);

double LinearizeData(FlowModel model, const FlowPair& pair, float step, Image& terms) {
  return SumOverRows(pair.first.extent(), 4 * pair.first.channels(), 0.0,
                     [&](int row, double& sum) {
                       sum += HWY_DYNAMIC_DISPATCH(LinearizeFlowRow)(model, pair, step, row, terms);
                     });
}

Image EdgeWeights(FlowModel model, const Image& picture) {
  Image weights(picture.extent(), 1);
  const float floor = model == FlowModel::kRobust ? 0.2F : 1;
  ForEachRow(picture.extent(), picture.channels(), [&](int row) {
    HWY_DYNAMIC_DISPATCH(EdgeWeightRow)(picture, floor, row, weights.Row(row));
  });
  return weights;
}

Image Visibility(const FlowPair& pair) {
  Image visibility(pair.first.extent(), 1);
  ForEachRow(pair.first.extent(), pair.first.channels(), [&](int row) {
    HWY_DYNAMIC_DISPATCH(VisibilityRow)(pair, row, visibility.Row(row));
  });
  return visibility;
}

}  // namespace gibbs::motion
#endif

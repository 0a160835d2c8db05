#include "engine/variational/penalties/group_penalty.h"

#include <algorithm>

#include "engine/core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/variational/penalties/group_penalty.cc"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"
#include "engine/variational/penalties/potential-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::variational::HWY_NAMESPACE {
namespace {

// The vectors of one group at the lanes' pixels.
struct Lanes {
  int group;
  int x;
  Floats length;  // In units of delta.
  Floats weight;  // The group's, with its emphasis.
};

// Adds up `use(lanes)` over a row.
template <class Use>
HWY_INLINE double SumOverGroups(const GroupTerms& terms, const Image& y, int row, Use use) {
  const ptrdiff_t stride = y.stride();
  const int width = y.width();
  const Floats per_delta = Splat(static_cast<float>(1 / terms.delta));
  double total = 0;
  for (int index = 0; index < std::ssize(terms.groups); ++index) {
    const auto [first, count, step, weight] = terms.groups[index];
    const float* values = y.Row(row, first);
    const float* emphasis = terms.emphasis.empty() ? nullptr : terms.emphasis.Row(row, index);
    Floats sum = Splat(0);
    for (int x = 0; x < width; x += kFloatLanes) {
      Floats square = Splat(0);
      for (int member = 0; member < count; ++member) {
        const Floats value = Load(values + member * step * stride + x) * per_delta;
        square = hn::MulAdd(value, value, square);
      }
      const Lanes lanes{index, x,
                        count == 1 ? hn::Abs(Load(values + x) * per_delta) : hn::Sqrt(square),
                        emphasis == nullptr ? Splat(weight) : Splat(weight) * Load(emphasis + x)};
      sum = sum + ZeroFrom(width, x, use(lanes));
    }
    total += SumOf(sum);
  }
  return total;
}

// Multiplies each vector of a row by `factor(lanes)`, and adds up factor * length^2.
template <class Factor>
HWY_INLINE double ScaleGroups(const GroupTerms& terms, Image& y, int row, Factor factor) {
  float* const start = y.Row(row);
  const ptrdiff_t stride = y.stride();
  return SumOverGroups(
      terms, y, row, [=, groups = terms.groups.data()](const Lanes& lanes) HWY_ATTR {
        const Floats by = factor(lanes);
        const Group group = groups[lanes.group];
        for (int member = 0; member < group.count; ++member) {
          float* values = start + (group.first + member * group.step) * stride + lanes.x;
          Store(Load(values) * by, values);
        }
        return by * lanes.length * lanes.length;
      });
}

float Curvature(const GroupTerms& terms) {
  return static_cast<float>(terms.weight / (terms.delta * terms.delta));
}

}  // namespace

double GroupCost(const GroupTerms& terms, const Image& y, int row) {
  return SumOverGroups(terms, y, row, [potential = terms.potential](const Lanes& lanes) HWY_ATTR {
    return lanes.weight * Phi(potential, lanes.length);
  });
}

void GroupProx(const GroupTerms& terms, float step, ProxPart part, Image& y, int row) {
  const Floats strength = Splat(step * Curvature(terms));
  ScaleGroups(terms, y, row, [=, potential = terms.potential](const Lanes& lanes) HWY_ATTR {
    const Floats lost = ShareLost(potential, lanes.length, strength * lanes.weight);
    return part == ProxPart::kExcess ? lost : Splat(1) - lost;
  });
}

void GroupSlope(const GroupTerms& terms, Image* curvatures, Image& y, int row) {
  const Floats unit = Splat(Curvature(terms));
  ScaleGroups(terms, y, row, [=, potential = terms.potential](const Lanes& lanes) HWY_ATTR {
    const Floats curvature = unit * lanes.weight * SlopePerLength(potential, lanes.length);
    if (curvatures != nullptr) Store(curvature, curvatures->Row(row, lanes.group) + lanes.x);
    return curvature;
  });
}

double GroupCurve(const GroupTerms& terms, const Image& curvatures, Image& y, int row) {
  return ScaleGroups(terms, y, row, [&](const Lanes& lanes) HWY_ATTR {
    return Load(curvatures.Row(row, lanes.group) + lanes.x);
  });
}

void GroupEmphasis(const GroupTerms& terms, const Image& y, float scale, Image& emphasis, int row) {
  SumOverGroups(terms, y, row, [&](const Lanes& lanes) HWY_ATTR {
    const Floats knee = Splat(std::max(1e-12F, scale * terms.groups[lanes.group].weight));
    Store(knee / (knee + lanes.length), emphasis.Row(row, lanes.group) + lanes.x);
    return Splat(0);
  });
}

float SlopeAtZero(const Potential& potential) {
  return hn::GetLane(SlopePerLength(potential, Splat(0)));
}

void GroupLines(const GroupTerms& terms, const Image& y, Image& lines, int row) {
  const Potential& potential = terms.potential;
  const Floats unit = Splat(potential.has_sharp_corner() ? 0.5F : 1 / SlopeAtZero(potential));
  SumOverGroups(terms, y, row, [&](const Lanes& lanes) HWY_ATTR {
    float* least = lines.Row(row) + lanes.x;
    const Floats own = hn::Min(unit * SlopePerLength(potential, lanes.length),
                               lanes.group == 0 ? Splat(1) : Load(least));
    Store(ZeroFrom(lines.width(), lanes.x, own), least);
    return own;
  });
}

void PotentialRow(const Potential& potential, int width, float* lengths) {
  for (int x = 0; x < width; x += kFloatLanes)
    Store(Phi(potential, Load(lengths + x)), lengths + x);
}

}  // namespace gibbs::variational::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::variational {

HWY_EXPORT(GroupCost);
HWY_EXPORT(GroupProx);
HWY_EXPORT(GroupSlope);
HWY_EXPORT(GroupCurve);
HWY_EXPORT(GroupEmphasis);
HWY_EXPORT(SlopeAtZero);
HWY_EXPORT(GroupLines);
HWY_EXPORT(PotentialRow);

double GroupPenalty::Value(const Image& values) const {
  Image moved = terms_.centre.empty() ? Image() : values.Clone();
  const Image& y = moved.empty() ? values : moved;
  return terms_.weight * SumOverRows(y.extent(), y.channels(), 0.0, [&](int row, double& sum) {
           Recentre(kSubtract, moved, row);
           sum += HWY_DYNAMIC_DISPATCH(GroupCost)(terms_, y, row);
         });
}

void GroupPenalty::ProxRow(double step, ProxPart part, Image& y, int row) const {
  Recentre(kSubtract, y, row);
  HWY_DYNAMIC_DISPATCH(GroupProx)(terms_, static_cast<float>(step), part, y, row);
  if (part == ProxPart::kPoint) Recentre(kAdd, y, row);
}

double GroupPenalty::Stiffness() const {
  return terms_.weight / (terms_.delta * std::max(terms_.delta, terms_.edge));
}

void GroupPenalty::Reweight(Image y, double scale) {
  if (terms_.emphasis.empty())
    terms_.emphasis = Image(y.extent(), static_cast<int>(terms_.groups.size()));
  ForEachRow(y.extent(), y.channels(), [&](int row) {
    Recentre(kSubtract, y, row);
    HWY_DYNAMIC_DISPATCH(GroupEmphasis)
    (terms_, y, static_cast<float>(scale / terms_.delta), terms_.emphasis, row);
  });
}

Image GroupPenalty::LineProcess(const Image& y) const {
  Image lines(y.extent(), 1);
  ForEachRow(y.extent(), y.channels(), [&](int row) {
    HWY_DYNAMIC_DISPATCH(GroupLines)(terms_, y, lines, row);
  });
  return lines;
}

void GroupPenalty::KeepTangents(Extent extent) {
  if (curvatures_.empty()) curvatures_ = Image(extent, static_cast<int>(terms_.groups.size()));
}

void GroupPenalty::Differentiate(Image& y, int row) {
  Recentre(kSubtract, y, row);
  HWY_DYNAMIC_DISPATCH(GroupSlope)(terms_, curvatures_.empty() ? nullptr : &curvatures_, y, row);
}

double GroupPenalty::Curve(Image& direction, int row) const {
  return terms_.delta * terms_.delta *
         HWY_DYNAMIC_DISPATCH(GroupCurve)(terms_, curvatures_, direction, row);
}

// Every potential's phi'(t) / t is greatest at zero.
double GroupPenalty::MaxCurvature() const {
  return terms_.weight / (terms_.delta * terms_.delta) *
         std::ranges::max(terms_.groups, {}, &Group::weight).weight *
         HWY_DYNAMIC_DISPATCH(SlopeAtZero)(terms_.potential);
}

void ApplyPotential(const Potential& potential, Image& lengths) {
  ForEachRow(lengths.extent(), lengths.channels(), [&](int row) {
    for (int channel = 0; channel < lengths.channels(); ++channel)
      HWY_DYNAMIC_DISPATCH(PotentialRow)(potential, lengths.width(), lengths.Row(row, channel));
  });
}

}  // namespace gibbs::variational
#endif

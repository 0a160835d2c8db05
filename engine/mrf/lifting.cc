#include "engine/mrf/lifting.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "engine/core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/mrf/lifting.cc"
#include <hwy/foreach_target.h>

#include "engine/core/norms-inl.h"
#include "engine/core/simd-inl.h"
#include "engine/core/stencils-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::mrf::HWY_NAMESPACE {

GIBBS_USE_SIMD_VOCABULARY;

namespace {

using State = Lifting::State;

// Their products with the operator's sums, 6 down a column and 2 along a row, are 1.
constexpr float kPrimalStep = 1.0F / 6;
constexpr float kDualStep = 0.5F;

HWY_INLINE Floats FluxDivergence(const State& state, int row, int level, int x) {
  const float* above = row > 0 ? state.flux.Row(row - 1, 2 * level + 1) : state.zeros.Row(0);
  return Divergence(state.flux.Row(row, 2 * level), state.flux.Row(row, 2 * level + 1), above, x);
}

}  // namespace

void AscendLevels(State& state, int row) {
  const int width = state.costs.width();
  const int levels = state.levels.channels();
  const int below = std::min(row + 1, state.costs.rows() - 1);
  for (int label = 0; label <= levels; ++label) {
    const float* own = state.extrapolated.Row(row, std::max(0, label - 1));
    const float* next = label < levels ? state.extrapolated.Row(row, label) : state.zeros.Row(0);
    const float* costs = state.costs.Row(row, label);
    float* order = state.order.Row(row, label);
    for (int x = 0; x < width; x += kFloatLanes) {
      const Floats share = (label == 0 ? Splat(1) : Load(own + x)) - Load(next + x);
      Store(
          ZeroFrom(width, x,
                   hn::Min(hn::MulAdd(Splat(kDualStep), share, Load(order + x)), Load(costs + x))),
          order + x);
    }
    if (label == levels) break;
    const float* under = state.extrapolated.Row(below, label);
    float* flux_x = state.flux.Row(row, 2 * label);
    float* flux_y = state.flux.Row(row, 2 * label + 1);
    for (int x = 0; x < width; x += kFloatLanes) {
      const Field weight{Load(state.weights.Row(row, 0) + x), Load(state.weights.Row(row, 1) + x)};
      const Field slope = Gradient(next, under, x, width);
      Field flux;
      if (state.isotropic) {
        // The projection is onto a disc for flux / weight, whose step must be the same along both
        // axes.
        const Floats greatest = hn::Max(hn::Max(weight.x, weight.y), Splat(1e-12F));
        const Floats step = Splat(kDualStep) / (greatest * greatest);
        flux = {hn::MulAdd(step * weight.x, slope.x,
                           Load(flux_x + x) / hn::Max(weight.x, Splat(1e-12F))),
                hn::MulAdd(step * weight.y, slope.y,
                           Load(flux_y + x) / hn::Max(weight.y, Splat(1e-12F)))};
        const Floats factor = UnitBallFactor(hn::MulAdd(flux.x, flux.x, flux.y * flux.y));
        flux = {flux.x * factor * weight.x, flux.y * factor * weight.y};
      } else {
        flux = {hn::Clamp(hn::MulAdd(Splat(kDualStep), slope.x, Load(flux_x + x)),
                          hn::Neg(weight.x), weight.x),
                hn::Clamp(hn::MulAdd(Splat(kDualStep), slope.y, Load(flux_y + x)),
                          hn::Neg(weight.y), weight.y)};
      }
      Store(flux.x, flux_x + x);
      Store(flux.y, flux_y + x);
    }
  }
}

void DescendLevels(State& state, int row) {
  const int width = state.costs.width();
  for (int level = 0; level < state.levels.channels(); ++level) {
    float* values = state.levels.Row(row, level);
    for (int x = 0; x < width; x += kFloatLanes) {
      const Floats pull = FluxDivergence(state, row, level, x) +
                          Load(state.order.Row(row, level) + x) -
                          Load(state.order.Row(row, level + 1) + x);
      const Floats previous = Load(values + x);
      const Floats next =
          hn::Clamp(hn::MulAdd(Splat(kPrimalStep), pull, previous), Splat(0), Splat(1));
      Store(next, values + x);
      Store(next + next - previous, state.extrapolated.Row(row, level) + x);
    }
  }
}

// Thresholds a row, and returns its part of the bound: for any flux within the weights, each pixel
// pays at least the least over labels of cost - the sum of the divergences up to that label.
double RoundLevels(const State& state, int row, Label* labels) {
  const int width = state.costs.width();
  double bound = 0;
  for (int x = 0; x < width; x += kFloatLanes) {
    Floats label = Splat(0);
    Floats gain = Splat(0);
    Floats size = Splat(0);  // Of the sums, which bounds their rounding.
    Floats least = Load(state.costs.Row(row) + x);
    for (int level = 0; level < state.levels.channels(); ++level) {
      label = label +
              hn::IfThenElseZero(Load(state.levels.Row(row, level) + x) > Splat(0.47F), Splat(1));
      gain = gain + FluxDivergence(state, row, level, x);
      size = size + hn::Abs(gain);
      least = hn::Min(least, Load(state.costs.Row(row, level + 1) + x) - gain);
    }
    bound += SumOf(
        ZeroFrom(width, x, hn::NegMulAdd(Splat(1e-7F), size + Splat(4) * hn::Abs(least), least)));
    std::array<float, kFloatLanes> lanes;
    Store(label, lanes.data());
    std::copy_n(lanes.begin(), std::min(kFloatLanes, width - x), labels + x);
  }
  return bound;
}

}  // namespace gibbs::mrf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::mrf {

HWY_EXPORT(AscendLevels);
HWY_EXPORT(DescendLevels);
HWY_EXPORT(RoundLevels);

absl::Status Lifting::Check(const Model& model) {
  GIBBS_REQUIRE(model.topology() == Topology::kGrid4,
                "solver: lifting needs an image with 4 neighbours; use the solver auto");
  GIBBS_REQUIRE(model.uniform(),
                "solver: lifting needs one matrix and no negative weight; use the solver auto");
  const LabelMatrix& matrix = model.pairwise();
  for (int at = 0; at < model.labels() * model.labels(); ++at) {
    const int a = at / model.labels();
    const int b = at % model.labels();
    const double linear =
        matrix(0, 0) +
        std::abs(a - b) * (matrix(0, std::min(1, model.labels() - 1)) - matrix(0, 0));
    GIBBS_REQUIRE(
        linear >= matrix(0, 0) && std::abs(matrix(a, b) - linear) <= 1e-6 * std::abs(linear),
        "solver: lifting needs pairwise(a, b) = s |a - b| with s at least 0, which entry (", a,
        ", ", b, ") breaks; use the solver auto");
  }
  return absl::OkStatus();
}

Lifting::Lifting(const Model& model, bool isotropic, const Labeling& start)
    : model_(model),
      unit_(model.pairwise().least_step() * model.profile().weights.Typical()),
      best_(start.Clone()) {
  const Extent extent = model.extent();
  const int labels = model.labels();
  if (!(unit_ > 0)) unit_ = std::max(model.profile().unary.Typical(), model.profile().resolution);
  state_ = {isotropic, {extent, labels},         {extent, 2},      {extent, labels - 1},
            {},        {extent, 2 * labels - 2}, {extent, labels}, {{extent.width, 1}, 1}};
  ForEachRow(extent, labels, [&](int row) {
    std::vector<double> least(extent.width, kForbidden);
    model.unary().Visit([&](const auto& unary) {
      for (int label = 0; label < labels; ++label) {
        for (int x = 0; x < extent.width; ++x)
          least[x] = std::min<double>(least[x], unary.Row(row, label)[x]);
      }
      for (int label = 0; label < labels; ++label) {
        for (int x = 0; x < extent.width; ++x)
          state_.costs.Row(row, label)[x] =
              static_cast<float>(std::min((unary.Row(row, label)[x] - least[x]) / unit_, 1e20));
      }
    });
    for (int x = 0; x < extent.width; ++x) {
      for (const int axis : {0, 1})
        state_.weights.Row(row, axis)[x] = static_cast<float>(std::min(
            model.weights().At(row, axis, x) * model.pairwise().least_step() / unit_, 1e12));
      for (int level = 0; level < start.Row(row)[x]; ++level) state_.levels.Row(row, level)[x] = 1;
    }
  });
  state_.extrapolated = state_.levels.Clone();
  energy_ = Evaluate(best_);
}

int Lifting::Step(int /*most*/) {
  if (model_.labels() == 1) return 0;
  ForEachRow(model_.extent(), model_.labels(), [&](int row) {
    HWY_DYNAMIC_DISPATCH(AscendLevels)(state_, row);
  });
  ForEachRow(model_.extent(), model_.labels(), [&](int row) {
    HWY_DYNAMIC_DISPATCH(DescendLevels)(state_, row);
  });
  return 1;
}

Measurement Lifting::Evaluate(const Labeling& labeling) const {
  Measurement energy = model_.Evaluate(labeling);
  if (!state_.isotropic) return energy;
  // Where both neighbours lie on one side, the levels that they share pay the hypotenuse.
  const Extent inner{labeling.width() - 1, labeling.rows() - 1};
  energy.prior_energy -=
      model_.pairwise().least_step() * SumOverRows(inner, 4, 0.0, [&](int row, double& saved) {
        for (int x = 0; x < inner.width; ++x) {
          const int across = labeling.Row(row)[x + 1] - labeling.Row(row)[x];
          const int down = labeling.Row(row + 1)[x] - labeling.Row(row)[x];
          if (across * down <= 0) continue;
          const double a = model_.weights().At(row, 0, x);
          const double b = model_.weights().At(row, 1, x);
          saved += std::min(std::abs(across), std::abs(down)) * (a + b - std::hypot(a, b));
        }
      });
  return energy;
}

Measurement Lifting::Measure() {
  Labeling labeling(model_.extent(), 1);
  double bound =
      model_.profile().constant +
      unit_ * SumOverRows(model_.extent(), model_.labels(), 0.0, [&](int row, double& sum) {
        sum += HWY_DYNAMIC_DISPATCH(RoundLevels)(state_, row, labeling.Row(row));
      });
  if (model_.profile().integers() && !state_.isotropic) bound = std::ceil(bound);
  bound = std::max(bound, energy_.lower_bound.value_or(bound));
  if (const Measurement energy = Evaluate(labeling); energy.energy() < energy_.energy()) {
    energy_ = energy;
    best_ = std::move(labeling);
  }
  energy_.lower_bound = std::min(bound, energy_.energy());
  return energy_;
}

}  // namespace gibbs::mrf
#endif

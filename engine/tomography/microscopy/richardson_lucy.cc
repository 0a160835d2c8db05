#include "engine/tomography/microscopy/richardson_lucy.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/tomography/microscopy/richardson_lucy.cc"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::tomography::HWY_NAMESPACE {

GIBBS_USE_SIMD_VOCABULARY;

// Replaces H x with counts / (H x + background), and returns the cost. `least` is above the
// rounding errors of H x.
double DivideCounts(const PoissonCounts& data, float least, int row, Image& model) {
  Floats cost = Splat(0);
  for (int x = 0; x < model.width(); x += kFloatLanes) {
    const Floats counts = Load(data.counts.Row(row) + x);
    const Floats known =
        ZeroFrom(model.width(), x, data.known.empty() ? Splat(1) : Load(data.known.Row(row) + x));
    const Floats mean = hn::Max(Load(model.Row(row) + x) + Splat(data.background), Splat(least));
    const Floats ratio = counts / mean;
    cost =
        cost + known * (mean - counts + counts * hn::Log(kFloats, hn::Max(ratio, Splat(1e-20F))));
    Store(known * ratio, model.Row(row) + x);
  }
  return SumOf(cost);
}

// Takes the step from `ahead` into `current`, and extrapolates it into `ahead`.
void MultiplyScene(const float* ratios, const float* seen, float least_seen, float least,
                   float momentum, int width, float* current, float* ahead) {
  constexpr float kMostGrowth = 2;  // That one extrapolation repeats.
  for (int x = 0; x < width; x += kFloatLanes) {
    const Floats factor = Load(ratios + x) / hn::Max(Load(seen + x), Splat(least_seen));
    const Floats next = hn::Max(Load(ahead + x) * factor, Splat(least));
    const Floats growth = hn::Clamp(next / hn::Max(Load(current + x), Splat(least)),
                                    Splat(1 / kMostGrowth), Splat(kMostGrowth));
    Store(ZeroFrom(width, x, next), current + x);
    Store(ZeroFrom(width, x, next * hn::Exp(kFloats, Splat(momentum) * hn::Log(kFloats, growth))),
          ahead + x);
  }
}

}  // namespace gibbs::tomography::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::tomography {
namespace {

HWY_EXPORT(DivideCounts);
HWY_EXPORT(MultiplyScene);

// A voxel that sends less than this share of its light into the image fades, where dividing by so
// little would only raise the DFT's rounding errors.
constexpr float kLeastSeen = 1e-3F;
// As shares of the mean count.
constexpr float kLeastModel = 1e-4F;
constexpr float kLeastScene = 1e-10F;

class AcceleratedLucy final : public Solver {
 public:
  AcceleratedLucy(const PoissonCounts& data, Image& x)
      : data_(data),
        best_x_(x),
        level_(static_cast<float>(std::max(1e-6, Mean(data.counts) - data.background))),
        model_(data.blur.range().Zeros()),
        ratios_(data.blur.domain().Zeros()) {
    Transform(model_, [](float /*value*/) { return 1.0F; });
    seen_ = data.blur.Adjoint(data.known.empty() ? model_ : data.known);
    x = data.blur.domain().Zeros();
    Transform(x, [this](float /*value*/) { return level_; });
    current_ = x.Clone();
    ahead_ = x.Clone();
    least_cost_ = Divide(x);
  }

  int Step(int /*most*/) override {
    Divide(ahead_);
    data_.blur.ApplyAdjoint(model_, {}, ratios_);
    const float momentum = run_ / (run_ + 3);
    ForEachRow(ahead_.extent(), 4, [&](int row) {
      HWY_DYNAMIC_DISPATCH(MultiplyScene)
      (ratios_.Row(row), seen_.Row(row), kLeastSeen, kLeastScene * level_, momentum, ahead_.width(),
       current_.Row(row), ahead_.Row(row));
    });
    ++run_;
    return 1;
  }

  Measurement MeasureStart() override { return {.data_energy = data_.gain * least_cost_}; }

  Measurement Measure() override {
    if (const double cost = Divide(current_); cost <= least_cost_) {
      least_cost_ = cost;
      BlendInto(current_, {}, best_x_);
    } else {  // The extrapolation overshot, and starts again.
      run_ = 0;
      BlendInto(best_x_, {}, current_);
      BlendInto(best_x_, {}, ahead_);
    }
    return MeasureStart();
  }

  Image Preview() const override {
    return Thumbnail(best_x_,
                     [this](float value) { return value * static_cast<float>(data_.gain); });
  }

 private:
  double Divide(const Image& scene) {
    data_.blur.Apply(scene, {}, model_);
    return SumOverRows(model_.extent(), 4, 0.0, [&](int row, double& sum) {
      sum += HWY_DYNAMIC_DISPATCH(DivideCounts)(data_, kLeastModel * level_, row, model_);
    });
  }

  PoissonCounts data_;
  Image& best_x_;
  float level_;
  Image model_;
  Image ratios_;
  Image seen_;  // H'1.
  Image current_;
  Image ahead_;
  double least_cost_ = 0;
  float run_ = 0;  // Steps since the extrapolation started.
};

}  // namespace

std::unique_ptr<Solver> RichardsonLucy(const PoissonCounts& data, Image& x) {
  return std::make_unique<AcceleratedLucy>(data, x);
}

}  // namespace gibbs::tomography
#endif

#include "engine/tomography/ct/filtered_primal_dual.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>
#include <utility>

#include "engine/core/statistics.h"
#include "engine/tomography/ct/view_filter.h"

namespace gibbs::tomography {
namespace {

constexpr int kPowerIterations = 4;
// The shares of the longest stable step that go to the image and to the unmeasured samples.
constexpr double kImageShare = 0.85;
constexpr double kUnmeasuredShare = 0.2;
// The ramp does not fall below that of so many cycles across the image.
constexpr double kLeastCycles = 0.3;
// Fitted for the fewest iterations. The primal step grows with the root of the image's contrast
// over its noise, and falls with the prior's stiffness.
constexpr double kPrimalStep = 0.06;
constexpr double kPriorDualStep = 1.5;
constexpr int kPriorRounds = 3;
// Measurements in a row that must find the energy at rest. It does not always fall on the way.
constexpr int kPatience = 2;

class RampPrimalDual final : public variational::EnergySolver {
 public:
  RampPrimalDual(const variational::Energy& energy, const Sinogram& sinogram, const Beam& beam,
                 double tolerance, Image& x)
      : EnergySolver(energy, x),
        tolerance_(tolerance),
        projector_(*energy.data.map),
        known_(sinogram.known),
        target_(sinogram.values.Clone()),
        current_(x.Clone()),
        moved_(Space::Of(x).Zeros()),
        dual_(projector_.range().Zeros()),
        prior_dual_(energy.prior.map->range().Zeros()),
        residual_(projector_(x)) {
    BlendInto(target_, kSubtract, residual_);
    previous_ = residual_.Clone();
    best_ = MeasureCurrent();

    const int period = FastDftLength(beam.detectors + beam.detectors / 8);
    // Beyond this frequency, neighbouring views no longer overlap in the image's spectrum.
    const double knee =
        beam.views() / (std::clamp(beam.Span(), 1e-3, std::numbers::pi) * x.width());
    const auto ramp = [&](double frequency) {
      return std::min(frequency + kLeastCycles / x.width(), knee);
    };
    const double curvature = GreatestCurvature(ViewFilter(period, ramp));
    const ValueRange range = UsualRange(x, {}, 0.01);
    const double contrast = std::max<double>(range.greatest - range.least, 1e-6);
    const double pull = energy.prior.penalty->Stiffness();
    step_ = kPrimalStep * std::sqrt(contrast * std::sqrt(beam.views())) / std::max(pull, 1e-3);
    const auto gain = [&](double frequency) {
      const double step = kImageShare * ramp(frequency) / (step_ * curvature);
      return step / (1 + step);
    };
    filter_.emplace(period, gain);
    unmeasured_step_ = static_cast<float>(kUnmeasuredShare / gain(0.5));
  }

  int Step(int /*most*/) override {
    if (rests_ >= kPatience) return 0;
    ForEachRow(dual_.extent(), 2, [&](int view) {
      BlendInto(residual_, {2, -1}, previous_, view);
      BlendInto(dual_, kSubtract, previous_, view);
    });
    filter_->Apply(previous_, kAdd, dual_);
    BlendInto(current_, {}, moved_);
    projector_.ApplyAdjoint(dual_, {-step_, 1}, moved_);
    TakeProximalStep();
    std::swap(previous_, residual_);
    ForEachRow(dual_.extent(), 2, [&](int view) {
      float* target = target_.Row(view);
      const float* dual = dual_.Row(view);
      if (!known_.empty()) {
        const float* known = known_.Row(view);
        for (int at = 0; at < dual_.width(); ++at)
          target[at] += (1 - known[at]) * unmeasured_step_ * dual[at];
      }
      BlendInto(target_, {-1}, residual_, view);
    });
    projector_.Apply(current_, kAdd, residual_);
    return 1;
  }

  Measurement MeasureStart() override { return best_; }

  Measurement Measure() override {
    const Measurement now = MeasureCurrent();
    const double change = std::abs(now.energy() - std::exchange(last_energy_, now.energy()));
    rests_ = change <= tolerance_ * now.energy() ? rests_ + 1 : 0;
    if (now.energy() <= best_.energy()) {
      best_ = now;
      BlendInto(current_, {}, x_);
    }
    return best_;
  }

 private:
  // The greatest eigenvalue of A' filter A on the disc.
  double GreatestCurvature(const ViewFilter& filter) {
    Image probe = variational::RandomImage(projector_.domain(), 1);
    KeepDisc(probe.width() / 2.0, probe);
    double length = std::sqrt(Dot(probe, probe));
    for (int iteration = 0; iteration < kPowerIterations && length > 0; ++iteration) {
      projector_.Apply(probe, {1 / length}, dual_);
      filter.Apply(dual_, {}, dual_);
      projector_.ApplyAdjoint(dual_, {}, probe);
      KeepDisc(probe.width() / 2.0, probe);
      length = std::sqrt(Dot(probe, probe));
    }
    Scale(dual_, 0);
    return std::max(length, 1e-12);
  }

  void TakeProximalStep() {
    const variational::Term& prior = energy_.prior;
    const double dual_step = kPriorDualStep / (step_ * prior.map->NormSquared());
    const RowPenalty* bound =
        energy_.constraint.map ? energy_.constraint.penalty->by_rows() : nullptr;
    for (int round = 0;; ++round) {
      BlendInto(moved_, {}, current_);
      prior.map->ApplyAdjointThen(prior_dual_, {-step_ * dual_step, 1}, current_, {}, [&](int row) {
        if (bound != nullptr) bound->ProxRow(1, variational::ProxPart::kPoint, current_, row);
      });
      KeepDisc(current_.width() / 2.0, current_);
      if (round == kPriorRounds) return;
      prior.Ascend(current_, 1 / dual_step, prior_dual_, {}, [](int /*row*/) {});
    }
  }

  Measurement MeasureCurrent() const {
    const double squares = KnownSquares(residual_, known_);
    return {energy_.energy_unit * squares / 2, energy_.energy_unit * energy_.prior.Value(current_)};
  }

  using RowPenalty = variational::RowPenalty;

  double tolerance_;
  variational::LinearOperator& projector_;
  const Image& known_;
  Image target_;  // b, with the present guess where it was not measured.
  Image current_;
  Image moved_;  // After the step along the data's dual, and before the proximal map.
  Image dual_;
  Image prior_dual_;  // Divided by its step.
  Image residual_;    // A current - target.
  Image previous_;    // The same, an iteration ago.
  std::optional<ViewFilter> filter_;
  double step_ = 0;
  float unmeasured_step_ = 0;
  Measurement best_;
  double last_energy_ = 0;
  int rests_ = 0;
};

}  // namespace

void KeepDisc(double radius, Image& image) {
  const int centre = image.width() / 2;
  ForEachRow({image.width() / 4 + 1, image.rows()}, 1, [&](int row) {
    const double square = radius * radius - std::pow(row - centre, 2);
    const int reach = square < 0 ? -1 : static_cast<int>(std::sqrt(square));
    float* values = image.Row(row);
    std::fill(values, values + std::clamp(centre - reach, 0, image.width()), 0.0F);
    std::fill(values + std::min(centre + reach + 1, image.width()), values + image.width(), 0.0F);
  });
}

std::unique_ptr<Solver> FilteredPrimalDual(const variational::Energy& energy,
                                           const Sinogram& sinogram, const Beam& beam,
                                           double tolerance, Image& x) {
  return std::make_unique<RampPrimalDual>(energy, sinogram, beam, tolerance, x);
}

}  // namespace gibbs::tomography

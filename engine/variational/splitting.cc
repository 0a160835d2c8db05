#include "engine/variational/splitting.h"

#include <cmath>

#include "engine/core/arithmetic.h"
#include "engine/variational/frame_prior.h"

namespace gibbs {

FrameSplitting::FrameSplitting(LinearOperator& forward, const Image& observed, Image start,
                               double unit, double lambda, const Schedule& schedule)
    : forward_(forward),
      observed_(observed),
      unit_(unit),
      lambda_(lambda),
      schedule_(schedule),
      estimate_(std::move(start)),
      misfit_(observed.extent(), 1),
      residual_(estimate_.extent(), 1),
      direction_(estimate_.extent(), 1),
      curved_(estimate_.extent(), 1) {}

int FrameSplitting::Step(int /*most*/) {
  const double elapsed = steps_ / (schedule_.iterations - 1.0);
  const double sigma =
      schedule_.first_sigma * std::pow(schedule_.last_sigma / schedule_.first_sigma, elapsed);
  const double shrinkage = kLambdaPerSigma * sigma;
  const double rho = std::pow(lambda_ / shrinkage, 2);
  FitData(rho);
  ++steps_;
  const FrameStep step = ShrinkNoise(estimate_.Clone(), sigma, shrinkage, Effort::kFast);
  AddScaled(step.change, 0, 1, estimate_, 0);
  prior_energy_ = rho * step.energy.prior_energy;
  return 1;
}

void FrameSplitting::Compare(const Image& unknown) {
  forward_.Apply(unknown, misfit_);
  AddScaled(observed_, 0, 1, misfit_, 0, -1);
}

// Solves (H'H + rho) d = H'(z - H u), and adds d to u.
void FrameSplitting::FitData(double rho) {
  Compare(estimate_);
  forward_.ApplyAdjoint(misfit_, residual_);
  double previous = 0;
  for (int step = 0; step < schedule_.gradient_steps; ++step) {
    const double square = Dot(residual_, residual_);
    if (square < 1e-20) return;
    AddScaled(residual_, 0, 1, direction_, 0, step == 0 ? 0 : square / previous);
    forward_.Apply(direction_, misfit_);
    const double length = square / (Dot(misfit_, misfit_) + rho * Dot(direction_, direction_));
    AddScaled(direction_, 0, length, estimate_, 0);
    if (step + 1 == schedule_.gradient_steps) return;
    forward_.ApplyAdjoint(misfit_, curved_);
    AddScaled(direction_, 0, rho, curved_, 0);
    AddScaled(curved_, 0, -length, residual_, 0);
    previous = square;
  }
}

Measurement FrameSplitting::Measure() {
  Compare(estimate_);
  return {unit_ * unit_ * Dot(misfit_, misfit_) / 2, unit_ * unit_ * prior_energy_};
}

}  // namespace gibbs

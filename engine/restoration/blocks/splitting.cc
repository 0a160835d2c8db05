#include "engine/restoration/blocks/splitting.h"

#include <cmath>

#include "engine/core/arithmetic.h"

namespace gibbs::restoration {

FrameSplitting::FrameSplitting(const variational::Energy& energy, Image& u, double lambda,
                               const Schedule& schedule)
    : variational::EnergySolver(energy, u), lambda_(lambda), schedule_(schedule) {
  if (schedule.augmented) multiplier_ = Space::Of(u).Zeros();
  if (energy.data.map->IsIdentity()) return;
  fit_.emplace(Space::Of(u)).AddData(energy.data);
  lead_ = Space::Of(u).Zeros();
}

int FrameSplitting::Step(int most) {
  ++steps_;
  Iterate(most > 1);
  return 1;
}

void FrameSplitting::Iterate(bool rough) {
  rough_ = rough;
  const bool last = steps_ >= schedule_.iterations;
  const double elapsed = last ? 1 : (steps_ - 1.0) / (schedule_.iterations - 1);
  const double sigma =
      schedule_.first_sigma * std::pow(schedule_.last_sigma / schedule_.first_sigma, elapsed);
  const double shrinkage = kLambdaPerSigma * sigma;
  const double rho = std::pow(lambda_ / shrinkage, 2);
  if (schedule_.augmented) BlendInto(multiplier_, kSubtract, x_);
  FitData(rho);
  if (schedule_.augmented) {
    BlendInto(multiplier_, kAdd, x_);
    BlendInto(x_, {}, multiplier_);
  }
  const Shrinkage kind = rough  ? Shrinkage::kRough
                         : last ? schedule_.last_shrinkage
                                : Shrinkage::kQuick;
  prior_energy_ = rho * ShrinkNoise(sigma, shrinkage, kind, x_, steps_).prior_energy;
  if (energy_.constraint.map)
    energy_.constraint.penalty->Prox(1, variational::ProxPart::kPoint, x_);
  if (schedule_.augmented) BlendInto(x_, kSubtract, multiplier_);
}

void FrameSplitting::FitData(double rho) {
  if (!fit_) return energy_.data.penalty->Prox(1 / rho, variational::ProxPart::kPoint, x_);
  // One iteration's lead is a good start for the next one's.
  Scale(lead_, 0.6);
  BlendInto(lead_, kAdd, x_);
  fit_->Improve(x_, schedule_.gradient_steps, rho, &lead_);
}

Measurement FrameSplitting::Measure() {
  if (rough_) Iterate(false);  // The run was interrupted.
  return {energy_.Measure(x_).data_energy, energy_.energy_unit * prior_energy_};
}

}  // namespace gibbs::restoration

#include "engine/restoration/blocks/splitting.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/core/arithmetic.h"

namespace gibbs::restoration {

FrameSplitting::FrameSplitting(const variational::Energy& energy, Image& u, double lambda,
                               Schedule schedule, Spacing spacing)
    : variational::EnergySolver(energy, u),
      lambda_(lambda),
      schedule_(std::move(schedule)),
      spacing_(spacing) {
  if (schedule_.augmented) multiplier_ = Space::Of(u).Zeros();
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
  const bool learnt = IsLearnt(schedule_.last_shrinkage) &&
                      steps_ >= schedule_.iterations - schedule_.learnt_before;
  rough_ = rough && !learnt;
  const bool last = steps_ >= schedule_.iterations;
  const double elapsed = last ? 1 : (steps_ - 1.0) / (schedule_.iterations - 1);
  const double sigma =
      schedule_.first_sigma * std::pow(schedule_.last_sigma / schedule_.first_sigma, elapsed);
  const double rho = Rho(sigma);
  if (schedule_.augmented) BlendInto(multiplier_, kSubtract, x_);
  if (energy_.data.nonlinear) energy_.data.nonlinear->LinearizeAt(x_, sigma / schedule_.last_sigma);
  FitData(rho);
  if (schedule_.augmented) {
    BlendInto(multiplier_, kAdd, x_);
    BlendInto(x_, {}, multiplier_);
  }
  BlockPrior prior = PriorAt(sigma);
  prior.shrinkage = rough ? Shrinkage::kRough : last ? schedule_.last_shrinkage : Shrinkage::kQuick;
  if (learnt) {
    prior.shrinkage = last ? schedule_.last_shrinkage : Shrinkage::kLearnt;
    prior.sigma *= schedule_.learnt_share;
  }
  ShrinkNoise(prior, x_);
  if (energy_.constraint.map)
    energy_.constraint.penalty->Prox(1, variational::ProxPart::kPoint, x_);
  if (schedule_.augmented) BlendInto(x_, kSubtract, multiplier_);
}

double FrameSplitting::Rho(double sigma) const {
  return std::pow(lambda_ / (kLambdaPerSigma * sigma), 2);
}

BlockPrior FrameSplitting::PriorAt(double sigma) const {
  // Beyond this sigma, what an iteration removes is mostly not the noise, and counts as white.
  constexpr double kMostlyNoise = 1.6;
  const auto share = static_cast<float>(std::min(1.0, std::pow(kMostlyNoise / sigma, 2)));
  BlockPrior prior{
      .sigma = sigma, .spacing = spacing_, .spectra = schedule_.spectra, .turn = steps_};
  for (Spectrum& spectrum : prior.spectra) {
    for (float& variance : spectrum) variance = std::lerp(1.0F, variance, share);
  }
  return prior;
}

void FrameSplitting::FitData(double rho) {
  if (!fit_) return energy_.data.penalty->Prox(1 / rho, variational::ProxPart::kPoint, x_);
  // One iteration's lead is a good start for the next one's.
  constexpr double kLeadKept = 0.6;
  Scale(lead_, kLeadKept);
  BlendInto(lead_, kAdd, x_);
  fit_->Improve(x_, schedule_.gradient_steps, rho, &lead_);
}

Measurement FrameSplitting::Measure() {
  if (rough_) Iterate(false);  // The run was interrupted.
  // With a multiplier, x and u meet as if the schedule had gone on falling.
  constexpr double kAugmentedFall = 0.4;
  const double sigma = schedule_.last_sigma * (schedule_.augmented ? kAugmentedFall : 1);
  return {energy_.Measure(x_).data_energy,
          energy_.energy_unit * Rho(sigma) * RoughPriorEnergy(PriorAt(sigma), x_)};
}

}  // namespace gibbs::restoration

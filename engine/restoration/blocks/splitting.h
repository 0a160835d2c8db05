#pragma once

#include <optional>
#include <vector>

#include "engine/restoration/blocks/frame_prior.h"
#include "engine/variational/solvers/energy.h"
#include "engine/variational/solvers/quadratic_fit.h"

namespace gibbs::restoration {

// Minimises data(u) + lambda^2 R(u), for a block prior R of frame_prior.h, by half-quadratic
// splitting (Geman and Yang 1995). An iteration fits a copy x to the data, held near u by
// rho |x - u|^2 / 2; u is then x denoised.
//
// The schedule. Holding x with rho is the same as seeing u through noise of deviation
// sigma = lambda / (kLambdaPerSigma sqrt(rho)), so the schedule is written in sigma. It falls in
// equal ratios: early iterations keep only strong edges, and later ones let finer detail in.
// Iterations that are not measured only threshold x, which is faster.
//
// The energy. R's weights are taken anew in each iteration, so what is measured is the one prior
// that they all stand in for: the last rho times RoughPriorEnergy() at the last sigma.
class FrameSplitting final : public variational::EnergySolver {
 public:
  struct Schedule {
    int iterations = 1;
    int gradient_steps = 1;  // In each.

    // The noise that the first and last iterations remove from x.
    double first_sigma = 1;
    double last_sigma = 1;

    // Keeps a Lagrange multiplier, as ADMM does, so that x and u meet at a finite rho.
    bool augmented = false;

    Shrinkage last_shrinkage = Shrinkage::kQuick;

    // The shape of the noise, as in BlockPrior.
    std::vector<Spectrum> spectra;

    // If the last shrinkage is learnt, so many iterations before it are too.
    int learnt_before = 0;
    // The share of sigma that the networks are told, since they remove all the noise that they are
    // told of. Fitted for deblurring on the even half of Set12.
    double learnt_share = 0.85;
  };

  FrameSplitting(const variational::Energy& energy, Image& u, double lambda, Schedule schedule,
                 Spacing spacing);

  int Step(int most) override;
  Measurement Measure() override;

 private:
  void Iterate(bool rough);
  void FitData(double rho);
  double Rho(double sigma) const;
  BlockPrior PriorAt(double sigma) const;

  double lambda_;
  Schedule schedule_;
  Spacing spacing_;
  std::optional<variational::QuadraticFit> fit_;  // Unless the data's own proximal map does it.
  Image lead_;                                    // x less the point that it was held near.
  Image multiplier_;
  int steps_ = 0;
  bool rough_ = false;  // The last iteration was.
};

}  // namespace gibbs::restoration

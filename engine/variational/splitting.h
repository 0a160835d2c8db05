#pragma once

#include "engine/core/driver.h"
#include "engine/variational/linear_operator.h"

namespace gibbs {

// Minimises |H u - z|^2 / 2 + lambda^2 R(u), for the DCT prior R of frame_prior.h, by
// half-quadratic splitting (Geman and Yang 1995). An iteration fits a copy x to the data, held near
// u by rho |x - u|^2 / 2, with a few conjugate gradients; u is then x denoised. rho rises through
// the iterations, and each takes R's weights anew, so energies of different iterations need not
// fall.
class FrameSplitting final : public Solver {
 public:
  struct Schedule {
    int iterations;
    int gradient_steps;  // In each.
    // The noise that the first and last iterations remove from x.
    double first_sigma;
    double last_sigma;
  };

  // `observed` and `forward` must outlive it. All values are multiples of `unit`, which keeps them
  // within single precision; energies and previews are reported without it.
  FrameSplitting(LinearOperator& forward, const Image& observed, Image start, double unit,
                 double lambda, const Schedule& schedule);

  static double Bytes(Extent unknown) { return Image::Bytes(unknown, 9); }

  int Step(int most) override;
  Measurement Measure() override;
  Image Preview() const override {
    return Thumbnail(estimate_, [this](float value) { return value * static_cast<float>(unit_); });
  }
  const Image& estimate() const { return estimate_; }

 private:
  void FitData(double rho);
  // Sets `misfit_` to z - H u.
  void Compare(const Image& unknown);

  LinearOperator& forward_;
  const Image& observed_;
  double unit_;
  double lambda_;
  Schedule schedule_;
  Image estimate_;
  Image misfit_;
  Image residual_;
  Image direction_;
  Image curved_;  // (H'H + rho) direction.
  int steps_ = 0;
  double prior_energy_ = 0;
};

}  // namespace gibbs

#pragma once

#include "engine/variational/penalties/penalty.h"

namespace gibbs::variational {

// What a value y costs where z was observed; the least cost is 0.
enum class Likelihood {
  kGaussian,     // (y - z)^2 / 2
  kLaplace,      // |y - z|
  kPoisson,      // y - z + z log(z / y)
  kRootPoisson,  // The same for y^2 / 4, in which the noise has a deviation near 1.
  kLogGamma,     // (d + exp(-d) - 1) / s^2 with d = s (y - z): speckle of 1 / s^2 looks, in logs.
  kNonnegative,  // 0; the proximal map keeps y from falling below 0. It observes nothing.
};

struct Observed {
  Likelihood likelihood = Likelihood::kGaussian;
  Image values;
  // Multiplies the costs: empty for all ones, or one channel for each band of `channels` channels.
  Image weights;
  int channels = 1;
  double spread = 1;  // s.
};

// The sum of the costs of all values.
class Fidelity final : public RowPenalty, private SmoothPenalty {
 public:
  explicit Fidelity(Observed observed);

  const Observed& observed() const { return observed_; }
  Image& weights() { return observed_.weights; }

  // What each pixel of a channel would pay for this value.
  Image CostsOf(float value, int channel) const;

  double Value(const Image& y) const override;
  void ProxRow(double step, ProxPart part, Image& y, int row) const override;
  double Stiffness() const override { return stiffness_; }
  SmoothPenalty* smooth() override {
    return observed_.likelihood == Likelihood::kGaussian ? this : nullptr;
  }

 private:
  void Differentiate(Image& y, int row) override;
  double Curve(Image& direction, int row) const override;
  bool IsUniform() const override { return observed_.weights.empty(); }
  double MaxCurvature() const override { return 1; }  // No weight is above 1.

  Observed observed_;
  double stiffness_ = 1;
};

}  // namespace gibbs::variational

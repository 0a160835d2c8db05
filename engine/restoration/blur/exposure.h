#pragma once

#include <memory>
#include <optional>

#include "engine/variational/penalties/fidelity.h"
#include "engine/variational/solvers/energy.h"

namespace gibbs::restoration {

// What a camera makes of the light that was blurred.
struct Exposure {
  double gamma = 1;            // Light is proportional to the value to this power.
  std::optional<float> white;  // The value at which it was clipped.

  bool IsLinear() const { return gamma == 1 && !white; }
};

// The greatest value of an integer format, or 1, if areas of the image are clipped there.
std::optional<float> FindClipping(const Image& image);

// The data term of a photograph f, whose prediction from the sharp image u is
//
//   F(u) = min(white, (k * u^gamma)^(1 / gamma)).
//
// A misfit r costs c^2 log(1 + r^2 / c^2) / 2, so that places where the kernel is inexact, as it is
// beside any bright light, are outvoted and do not ring (Cho, Wang and Lee 2011). Each Gauss-Newton
// step replaces this with weighted least squares. F is homogeneous, so its Jacobian J at u has
// J u = F(u), and the observed values stay as they are. All values are in deviations of the noise.
class ExposedBlur final : public variational::NonlinearTerm {
 public:
  // `known` is empty or has weights, as for Deblur. `brightest` is a typical large value.
  ExposedBlur(variational::Operator blur, Exposure exposure, float brightest, Image observed,
              Image known);

  // The present weighted least squares.
  variational::Term Linearized() const;

  void LinearizeAt(const Image& u, double roughness) override;
  double Value(const Image& u) const override;

  // Gives the lights in `u` the brightness beyond white that their glare implies, by the
  // Richardson-Lucy iteration for clipped values (Whyte, Sivic and Zisserman 2014).
  void FindLights(int iterations, Image& u) const;

  // Beyond its arguments, for an unknown of this size.
  static double Bytes(Space unknown) { return 10 * unknown.Bytes(); }

 private:
  // Returns F(u) before clipping, and the factors before and after the blur that make it J u.
  Image Predict(const Image& u, Image& before, Image& after) const;

  variational::Operator blur_;
  float gamma_;
  float clipped_;  // Observed values from here on may stand for any more light.
  float brightest_;
  Image known_;
  std::shared_ptr<variational::Fidelity> fidelity_;
  std::shared_ptr<Image> before_;
  std::shared_ptr<Image> after_;
};

}  // namespace gibbs::restoration

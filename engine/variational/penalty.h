#pragma once

#include "engine/core/planes.h"

namespace gibbs {

// A function F with a gradient, and at each point a quadratic that touches it there from above.
class SmoothPenalty {
 public:
  virtual ~SmoothPenalty() = default;

  // Replaces y with the gradient at y. With `keep_tangent`, Curve() then uses the quadratic at y.
  virtual void Differentiate(bool keep_tangent, Image& y) = 0;

  // Multiplies a direction by that quadratic's Hessian, and returns their inner product.
  virtual double Curve(Image& direction) const = 0;

  // Of all those quadratics, which bounds the gradient's Lipschitz constant too.
  virtual double MaxCurvature() const = 0;
};

enum class ProxPart {
  kPoint,   // The p that minimises |p - y|^2 / 2 + step F(p).
  kExcess,  // y - p, which by Moreau's identity is a scaled proximal map of F's conjugate.
};

// A function F of an operator's result.
class Penalty {
 public:
  virtual ~Penalty() = default;

  virtual double Value(const Image& y) const = 0;

  // For a convex F.
  virtual void Prox(double step, ProxPart part, Image& y) const = 0;

  // A typical slope over a typical distance, from which solvers choose their steps.
  virtual double Stiffness() const = 0;

  // Null if F has corners or poles.
  virtual SmoothPenalty* smooth() { return nullptr; }
};

}  // namespace gibbs

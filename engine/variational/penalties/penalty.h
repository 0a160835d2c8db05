#pragma once

#include "engine/core/parallel.h"

namespace gibbs::variational {

// A function F with a gradient, and at each point a quadratic that touches it there from above.
class SmoothPenalty {
 public:
  virtual ~SmoothPenalty() = default;

  // Replaces a row of y with the gradient at y. After KeepTangents(), Curve() uses the quadratic at
  // y.
  virtual void Differentiate(Image& y, int row) = 0;
  virtual void KeepTangents(Extent /*extent*/) {}

  // Multiplies a row of a direction by that quadratic's Hessian, and returns their inner product.
  virtual double Curve(Image& direction, int row) const = 0;

  // That Hessian is MaxCurvature() times the identity.
  virtual bool IsUniform() const { return false; }

  // Of all those quadratics, which bounds the gradient's Lipschitz constant too.
  virtual double MaxCurvature() const = 0;
};

enum class ProxPart {
  kPoint,   // The p that minimises |p - y|^2 / 2 + step F(p).
  kExcess,  // y - p, which by Moreau's identity is a scaled proximal map of F's conjugate.
};

class RowPenalty;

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

  // Null if F couples rows.
  virtual const RowPenalty* by_rows() const { return nullptr; }
};

// A sum over rows.
class RowPenalty : public Penalty {
 public:
  virtual void ProxRow(double step, ProxPart part, Image& y, int row) const = 0;

  void Prox(double step, ProxPart part, Image& y) const final {
    ForEachRow(y.extent(), 2 * y.channels(), [&](int row) { ProxRow(step, part, y, row); });
  }
  const RowPenalty* by_rows() const final { return this; }
};

}  // namespace gibbs::variational

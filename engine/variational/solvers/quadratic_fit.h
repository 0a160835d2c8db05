#pragma once

#include <vector>

#include "engine/variational/solvers/strips.h"

namespace gibbs::variational {

// Replaces each term with a quadratic around the current point, and lowers their sum by conjugate
// gradients. It is the step that ADMM and the half-quadratic methods share.
class QuadraticFit {
 public:
  enum class Model {
    kTangent,  // The tightest quadratic above a smooth term: the multiplicative form.
    kUniform,  // One with the greatest curvature everywhere: the additive form.
    kSplit,    // ADMM's augmented Lagrangian, after its proximal and multiplier steps.
  };

  explicit QuadraticFit(Space unknown);

  // The first term's map must take all of the unknown. Only a split uses the `stiffness`, rho.
  void Add(const Term& term, Model model, double stiffness);

  // Exact where the term is Gaussian, and else split.
  void AddData(const Term& data);

  // Adds damping |x - centre|^2 / 2 to the sum, where `lead`, unless null, is x - centre
  // and stays so. Without split terms, a large image is improved strip by strip.
  void Improve(Image& x, int steps, double damping = 0, Image* lead = nullptr);

 private:
  struct Part {
    Term term;
    Model model;
    double curvature;  // Unless the model is kTangent.
    Image values;
    Image multiplier;
  };

  // Then the curvature acts on x as on K x, and needs no products with K.
  bool IsDamping(const Part& part) const;

  void ImproveStrip(Image& x, int steps, double damping, Image* lead);
  // Both leave the square of each row of the residual in `row_sums_`.
  void FindDescent(const Image& x, double damping, const Image* lead);
  void Advance(double length, double damping, Image& x, Image* lead, bool last);

  // Takes the next conjugate direction, and returns the sum's curvature along it.
  double NextDirection(double keep, double damping);
  double TakeSum();

  Strips strips_;
  bool staggered_ = false;
  RowRange strip_;    // The rows that move.
  RowRange touched_;  // Those of the terms' values that depend on them.
  std::vector<double> row_sums_;
  std::vector<Part> parts_;
  Image residual_;
  Image direction_;
};

}  // namespace gibbs::variational

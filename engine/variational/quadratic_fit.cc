#include "engine/variational/quadratic_fit.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/core/arithmetic.h"

namespace gibbs {

QuadraticFit::QuadraticFit(Space unknown)
    : residual_(unknown.Zeros()), direction_(unknown.Zeros()) {}

void QuadraticFit::Add(const Term& term, Model model, double stiffness) {
  const Space range = term.map->range();
  parts_.push_back(
      {term, model, stiffness, range.Zeros(), model == Model::kSplit ? range.Zeros() : Image()});
}

void QuadraticFit::AddData(const Term& data) {
  Add(data, data.penalty->smooth() != nullptr ? Model::kTangent : Model::kSplit,
      data.penalty->Stiffness());
}

void QuadraticFit::FindDescent(const Image& x) {
  double keep = 0;
  for (auto& [term, model, curvature, values, multiplier] : parts_) {
    if (model == Model::kSplit) {
      // The new split variable less the new multiplier is K x + old multiplier - 2 new multiplier.
      BlendInto(multiplier, {-curvature}, values);
      term.map->Apply(x, kAdd, multiplier);
      term.penalty->Prox(1 / curvature, ProxPart::kExcess, multiplier);
      BlendInto(multiplier, {2 * curvature, 1}, values);
    } else {
      term.map->Apply(x, {}, values);
      term.penalty->smooth()->Differentiate(model == Model::kTangent, values);
      curvature = term.penalty->smooth()->MaxCurvature();
    }
    term.map->ApplyAdjoint(values, {-1, std::exchange(keep, 1)}, residual_);
  }
}

void QuadraticFit::Improve(Image& x, int steps, double damping, Image* lead) {
  FindDescent(x);
  if (lead != nullptr) BlendInto(*lead, {-damping, 1}, residual_);
  for (const Part& part : parts_)
    damping += part.is_damping() ? part.curvature * part.term.map->NormSquared() : 0;
  const auto gain = [](const Part& part) {
    return part.model == Model::kTangent ? 1 : part.curvature;
  };
  double first = 0;
  double previous = 0;
  for (int step = 0; step < steps; ++step) {
    const double square = Dot(residual_, residual_);
    if (step == 0) first = square;
    if (square <= std::max(1e-20, 1e-8 * first)) return;
    BlendInto(residual_, {1, step == 0 ? 0 : square / previous}, direction_);
    double bend = damping > 0 ? damping * Dot(direction_, direction_) : 0;
    for (Part& part : parts_) {
      if (part.is_damping()) continue;
      part.term.curvature_map().Apply(direction_, {}, part.values);
      bend += gain(part) * (part.model == Model::kTangent
                                ? part.term.penalty->smooth()->Curve(part.values)
                                : Dot(part.values, part.values));
    }
    if (!(bend > 0 && std::isfinite(bend))) return;
    const double length = square / bend;
    BlendInto(direction_, {length, 1}, x);
    if (lead != nullptr) BlendInto(direction_, {length, 1}, *lead);
    if (step + 1 == steps) return;
    if (damping > 0) BlendInto(direction_, {-length * damping, 1}, residual_);
    for (const Part& part : parts_) {
      if (!part.is_damping())
        part.term.curvature_map().ApplyAdjoint(part.values, {-length * gain(part), 1}, residual_);
    }
    previous = square;
  }
}

}  // namespace gibbs

#include "engine/variational/solvers/quadratic_fit.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/core/arithmetic.h"

namespace gibbs::variational {

QuadraticFit::QuadraticFit(Space unknown)
    : residual_(unknown.Zeros()), direction_(unknown.Zeros()) {}

void QuadraticFit::Add(const Term& term, Model model, double stiffness) {
  const Space range = term.map->range();
  parts_.push_back(
      {term, model, stiffness, range.Zeros(), model == Model::kSplit ? range.Zeros() : Image()});
  if (model == Model::kTangent) term.penalty->smooth()->KeepTangents(range.extent);
  row_sums_.resize(
      std::max({row_sums_.size(), size_t{1} * range.extent.rows(), size_t{1} * residual_.rows()}));
  // A multiplier must take one step an iteration, but the strips' terms overlap.
  std::vector<Term> terms;
  terms.reserve(parts_.size());
  for (const Part& part : parts_) terms.push_back(part.term);
  const bool split = std::ranges::count(parts_, Model::kSplit, &Part::model) > 0;
  strips_ = split ? Strips() : Strips(Space::Of(residual_), terms);
}

void QuadraticFit::AddData(const Term& data) {
  Add(data, data.penalty->smooth() != nullptr ? Model::kTangent : Model::kSplit,
      data.penalty->Stiffness());
}

bool QuadraticFit::IsDamping(const Part& part) const {
  const Term& term = part.term;
  if (part.model != Model::kTangent) return term.map->IsNearlyTight();
  return term.map->IsIdentity() && term.penalty->smooth()->IsUniform() &&
         part.values.channels() == residual_.channels();
}

double QuadraticFit::TakeSum() {
  double sum = 0;
  const RowRange rows = touched_.Within(static_cast<int>(row_sums_.size()));
  for (int row = rows.begin; row < rows.end; ++row) sum += std::exchange(row_sums_[row], 0);
  return sum;
}

void QuadraticFit::FindDescent(const Image& x, double damping, const Image* lead) {
  for (Part& part : parts_) {
    const Term& term = part.term;
    if (part.model == Model::kSplit) {
      // The new split variable less the new multiplier is K x + old multiplier - 2 new multiplier.
      BlendInto(part.multiplier, {-part.curvature}, part.values);
      term.Ascend(x, 1 / part.curvature, part.multiplier, {}, [&](int row) {
        BlendInto(part.multiplier, {2 * part.curvature, 1}, part.values, row);
      });
    } else {
      term.Differentiate(x, part.values, touched_);
      part.curvature = term.penalty->smooth()->MaxCurvature();
    }
    const double keep = &part == &parts_.front() ? 0 : 1;
    term.map->ApplyAdjointThen(part.values, {-1, keep}, residual_, strip_, [&](int row) {
      if (&part != &parts_.back()) return;
      if (lead != nullptr) BlendInto(*lead, {-damping, 1}, residual_, row);
      row_sums_[row] = Dot(residual_, residual_, row);
    });
  }
}

double QuadraticFit::NextDirection(double keep, double damping) {
  ForEachRowIn(strip_, direction_.extent(), direction_.channels(), [&](int row) {
    BlendInto(residual_, {1, keep}, direction_, row);
    if (damping > 0) row_sums_[row] = damping * Dot(direction_, direction_, row);
  });
  for (Part& part : parts_) {
    if (IsDamping(part)) continue;
    part.term.curvature_map().ApplyThen(direction_, {}, part.values, touched_, [&](int row) {
      row_sums_[row] += part.model == Model::kTangent
                            ? part.term.penalty->smooth()->Curve(part.values, row)
                            : part.curvature * Dot(part.values, part.values, row);
    });
  }
  return TakeSum();
}

void QuadraticFit::Advance(double length, double damping, Image& x, Image* lead, bool last) {
  const auto move = [&](int row) {
    BlendInto(direction_, {length, 1}, x, row);
    if (lead != nullptr) BlendInto(direction_, {length, 1}, *lead, row);
    if (last) return;
    if (damping > 0) BlendInto(direction_, {-length * damping, 1}, residual_, row);
    row_sums_[row] = Dot(residual_, residual_, row);
  };
  const Part* final_part = nullptr;
  for (const Part& part : parts_) final_part = last || IsDamping(part) ? final_part : &part;
  if (final_part == nullptr) return ForEachRowIn(strip_, x.extent(), x.channels(), move);
  for (const Part& part : parts_) {
    if (IsDamping(part)) continue;
    const double gain = part.model == Model::kTangent ? 1 : part.curvature;
    part.term.curvature_map().ApplyAdjointThen(part.values, {-length * gain, 1}, residual_, strip_,
                                               [&](int row) {
                                                 if (&part == final_part) move(row);
                                               });
  }
}

void QuadraticFit::Improve(Image& x, int steps, double damping, Image* lead) {
  const auto improve = [&](RowRange strip) {
    if (IsInterrupted()) return;
    strip_ = strip;
    touched_ = strip.Widened(strips_.reach());
    const RowRange read = touched_.Widened(strips_.reach());
    BlendInto(x, {0}, direction_, {read.begin, strip.begin});
    BlendInto(x, {0}, direction_, {strip.end, read.end});
    ImproveStrip(x, steps, damping, lead);
  };
  strips_.ForEach(improve, std::exchange(staggered_, !staggered_));
}

void QuadraticFit::ImproveStrip(Image& x, int steps, double damping, Image* lead) {
  FindDescent(x, damping, lead);
  for (const Part& part : parts_)
    damping += IsDamping(part) ? part.curvature * part.term.map->NormSquared() : 0;
  double square = TakeSum();
  const double negligible = std::max(1e-20, 1e-8 * square);
  double keep = 0;
  for (int step = 0; step < steps && square > negligible && !IsInterrupted(); ++step) {
    const double curvature = NextDirection(keep, damping);
    if (!(curvature > 0 && std::isfinite(curvature))) return;
    Advance(square / curvature, damping, x, lead, step + 1 == steps);
    const double previous = std::exchange(square, TakeSum());
    keep = square / previous;
  }
}

}  // namespace gibbs::variational

#pragma once

#include <memory>
#include <vector>

#include "engine/core/driver.h"
#include "engine/variational/operators/linear_operator.h"
#include "engine/variational/penalties/penalty.h"

namespace gibbs::variational {

// A cost for which a Term stands in near one point at a time.
class NonlinearTerm {
 public:
  virtual ~NonlinearTerm() = default;

  // Changes that term's map and weights. Misfits are `roughness` times what they will finally be.
  virtual void LinearizeAt(const Image& x, double roughness) = 0;
  virtual double Value(const Image& x) const = 0;
};

// F(K x).
struct Term {
  Operator map;
  std::shared_ptr<Penalty> penalty;
  Operator sketch;  // Optional: near the map but cheaper, for use where only curvature matters.
  std::shared_ptr<NonlinearTerm>
      nonlinear;  // Optional: what it stands in for. Only splitting follows it.

  LinearOperator& curvature_map() const { return sketch ? *sketch : *map; }

  // Adds K x to y, replaces that with its excess over the proximal map, and calls `next` for each
  // row.
  void Ascend(const Image& x, double step, Image& y, RowRange rows, RowWork next) const {
    if (const RowPenalty* by_rows = penalty->by_rows()) {
      return map->ApplyThen(x, kAdd, y, rows, [&](int row) {
        by_rows->ProxRow(step, ProxPart::kExcess, y, row);
        next(row);
      });
    }
    map->Apply(x, kAdd, y);
    penalty->Prox(step, ProxPart::kExcess, y);
    ForEachRow(y.extent(), y.channels(), next);
  }

  // The gradient of a smooth F at K x.
  void Differentiate(const Image& x, Image& slope, RowRange rows) const {
    map->ApplyThen(x, {}, slope, rows,
                   [&](int row) { penalty->smooth()->Differentiate(slope, row); });
  }

  double Value(const Image& x) const {
    if (nonlinear) return nonlinear->Value(x);
    return map->IsIdentity() ? penalty->Value(x) : penalty->Value((*map)(x));
  }
};

// data(x) + prior(x), where the constraint holds. The unknown x is an image, an image with further
// bands, or a frame's coefficients.
struct Energy {
  Term data;
  Term prior;        // Without a map if the solver brings its own prior.
  Term constraint;   // Without a map if there is none.
  Operator readout;  // From x to the image.

  // The image and the energy are kept as multiples of these, so that they suit single precision.
  double image_unit = 1;
  double energy_unit = 1;

  // Those that are set. The prior comes first, since its map takes all of x.
  std::vector<Term> Terms() const {
    std::vector<Term> terms = {prior, data, constraint};
    std::erase_if(terms, [](const Term& term) { return !term.map; });
    return terms;
  }

  Measurement Measure(const Image& x) const {
    return {energy_unit * data.Value(x), prior.map ? energy_unit * prior.Value(x) : 0};
  }
};

// A solver that improves `x` in place. It and the energy must outlive the solver.
class EnergySolver : public Solver {
 public:
  EnergySolver(const Energy& energy, Image& x) : energy_(energy), x_(x) {}

  Measurement Measure() override { return energy_.Measure(x_); }

  Image Preview() const override {
    return Thumbnail((*energy_.readout)(x_), [this](float value) {
      return value * static_cast<float>(energy_.image_unit);
    });
  }

 protected:
  const Energy& energy_;
  Image& x_;
};

}  // namespace gibbs::variational

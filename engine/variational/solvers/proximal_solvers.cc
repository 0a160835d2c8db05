#include "engine/variational/solvers/proximal_solvers.h"

#include <algorithm>
#include <limits>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "engine/core/arithmetic.h"

#include "engine/variational/solvers/strips.h"

namespace gibbs::variational {
namespace {

// A term's dual variable, divided by its step.
struct Dual {
  explicit Dual(Term of)
      : term(std::move(of)),
        scaled(term.map->range().Zeros()),
        norm_squared(std::max(1e-12, term.map->NormSquared())) {}

  void Ascend(const Image& x, RowRange rows) {
    term.Ascend(x, 1 / step, scaled, rows, [](int /*row*/) {});
  }

  // x -= length * K'(dual variable), and then `next` for each row of x.
  void Push(double length, Image& x, RowRange rows, RowWork next) const {
    term.map->ApplyAdjointThen(scaled, {-length * step, 1}, x, rows, next);
  }

  Term term;
  Image scaled;
  double norm_squared;
  double step = 1;
};

// Gives each dual an equal share of what a primal step of this length allows.
void ShareSteps(double primal_step, std::vector<Dual>& duals) {
  for (Dual& dual : duals)
    dual.step = 1 / (primal_step * static_cast<double>(duals.size()) * dual.norm_squared);
}

void PushAll(const std::vector<Dual>& duals, double length, Image& x, RowRange rows, RowWork next) {
  if (duals.empty()) ForEachRowIn(rows, x.extent(), x.channels(), next);
  for (const Dual& dual : duals) {
    dual.Push(length, x, rows, [&](int row) {
      if (&dual == &duals.back()) next(row);
    });
  }
}

int IterationsAtOnce(const Strips& strips, int most) {
  constexpr int kMostInAStrip = 5;
  return strips.several() ? std::min(most, kMostInAStrip) : 1;
}

class ChambollePock final : public EnergySolver {
 public:
  ChambollePock(const Energy& energy, Image& x)
      : EnergySolver(energy, x), strips_(Space::Of(x), energy.Terms()), extrapolated_(x.Clone()) {
    for (const Term& term : energy.Terms()) {
      if (direct_ == nullptr && term.map->IsIdentity() && term.penalty->by_rows() != nullptr) {
        direct_ = term.penalty->by_rows();
      } else {
        duals_.emplace_back(term);
      }
    }
    const auto pull = [](const Term& term) {
      return term.penalty->Stiffness() * term.map->NormSquared();
    };
    primal_step_ = 1 / std::max(2.5 * pull(energy.prior), 0.02 * pull(energy.data));
    ShareSteps(primal_step_, duals_);
  }

  int Step(int most) override {
    const int iterations = IterationsAtOnce(strips_, most);
    strips_.ForEach([&](RowRange strip) {
      for (int iteration = 0; iteration < iterations; ++iteration) {
        strips_.Trail(strip);
        for (Dual& dual : duals_) dual.Ascend(extrapolated_, strip);
        BlendInto(x_, {}, extrapolated_, strips_.Trail(strip));
        PushAll(duals_, primal_step_, x_, strip, [this](int row) {
          if (direct_ != nullptr) direct_->ProxRow(primal_step_, ProxPart::kPoint, x_, row);
          BlendInto(x_, {2, -1}, extrapolated_, row);
        });
      }
    });
    return iterations;
  }

 private:
  Strips strips_;
  Image extrapolated_;
  const RowPenalty* direct_ = nullptr;  // Taken in the primal step.
  std::vector<Dual> duals_;
  double primal_step_;
};

class AcceleratedGradient final : public EnergySolver {
 public:
  AcceleratedGradient(const Energy& energy, Image& x)
      : EnergySolver(energy, x),
        strips_(Space::Of(x), energy.Terms()),
        ahead_(x.Clone()),
        next_(x.Clone()),
        turns_(x.rows()) {
    double lipschitz = 1e-12;
    for (const Term& term : energy.Terms()) {
      if (const SmoothPenalty* smooth = term.penalty->smooth()) {
        lipschitz += smooth->MaxCurvature() * term.map->NormSquared();
        slopes_.emplace_back(term, term.map->range().Zeros());
      } else {
        duals_.emplace_back(term);
      }
    }
    step_ = 1 / lipschitz;
    if (!duals_.empty()) trial_ = x.Clone();
    // One dual step is exact for a lone identity. Others may be nearly twice as long.
    exact_ = duals_.size() == 1 && duals_[0].term.map->IsIdentity();
    ShareSteps(exact_ ? step_ : step_ / 1.9, duals_);
  }

  int Step(int most) override {
    const int iterations = IterationsAtOnce(strips_, most);
    strips_.ForEach([&](RowRange strip) {
      for (int run = run_; run < run_ + iterations; ++run) Iterate(run / (run + 3.0), strip);
    });
    // Momentum starts again when it points uphill (O'Donoghue and Candes 2015).
    run_ = std::accumulate(turns_.begin(), turns_.end(), 0.0) > 0 ? 0 : run_ + iterations;
    return iterations;
  }

  Measurement MeasureStart() override { return EnergySolver::Measure(); }

  // A rise shows that the proximal maps are too rough.
  Measurement Measure() override {
    const Measurement now = EnergySolver::Measure();
    if (now.energy() > std::exchange(last_energy_, now.energy())) {
      dual_steps_ = std::min(2 * dual_steps_, 96);
      run_ = 0;
    }
    return now;
  }

 private:
  void Iterate(double momentum, RowRange& strip) {
    for (auto& [term, values] : slopes_) {
      term.Differentiate(ahead_, values, strips_.Trail(strip));
      term.map->ApplyAdjointThen(values, {-step_, 1}, next_, strips_.Trail(strip),
                                 [](int /*row*/) {});
    }
    for (int round = 0; !duals_.empty(); ++round) {
      BlendInto(next_, {}, trial_, strips_.Trail(strip));
      PushAll(duals_, step_, trial_, strip, [](int /*row*/) {});
      if (round == (exact_ ? 1 : dual_steps_)) break;
      strips_.Trail(strip);
      for (Dual& dual : duals_) dual.Ascend(trial_, strip);
    }
    const Image& moved = duals_.empty() ? next_ : trial_;
    const auto extrapolate = [&](int row) {
      BlendInto(moved, {1, -1}, x_, row);
      BlendInto(moved, kSubtract, ahead_, row);
      turns_[row] = Dot(ahead_, x_, row);
      BlendInto(x_, {momentum}, ahead_, row);
      BlendInto(moved, {}, x_, row);
      BlendInto(x_, kAdd, ahead_, row);
      BlendInto(ahead_, {}, next_, row);
    };
    ForEachRowIn(strip, x_.extent(), x_.channels(), extrapolate);
  }

  Strips strips_;
  Image ahead_;  // Where the gradient is taken.
  Image next_;   // The same, until the gradient step.
  Image trial_;  // After the proximal step, if there is one.
  std::vector<double> turns_;
  std::vector<std::pair<Term, Image>> slopes_;
  std::vector<Dual> duals_;
  double step_;
  bool exact_;
  int dual_steps_ = 3;
  double last_energy_ = std::numeric_limits<double>::infinity();
  int run_ = 1;  // Iterations since the last restart.
};

}  // namespace

std::unique_ptr<Solver> PrimalDual(const Energy& energy, Image& x) {
  return std::make_unique<ChambollePock>(energy, x);
}

std::unique_ptr<Solver> Fista(const Energy& energy, Image& x) {
  return std::make_unique<AcceleratedGradient>(energy, x);
}

}  // namespace gibbs::variational

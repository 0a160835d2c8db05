#include "engine/variational/proximal_solvers.h"

#include <algorithm>
#include <limits>
#include <memory>
#include <utility>
#include <vector>

#include "engine/core/arithmetic.h"

namespace gibbs {
namespace {

// A term's dual variable, divided by its step.
struct Dual {
  explicit Dual(Term of)
      : term(std::move(of)),
        scaled(term.map->range().Zeros()),
        norm_squared(std::max(1e-12, term.map->NormSquared())) {}

  void Ascend(const Image& x) {
    term.map->Apply(x, kAdd, scaled);
    term.penalty->Prox(1 / step, ProxPart::kExcess, scaled);
  }

  // x -= length * K'(dual variable).
  void Push(double length, Image& x) const {
    term.map->ApplyAdjoint(scaled, {-length * step, 1}, x);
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

class ChambollePock final : public EnergySolver {
 public:
  ChambollePock(const Energy& energy, Image& x)
      : EnergySolver(energy, x), extrapolated_(x.Clone()) {
    for (const Term& term : energy.Terms()) {
      if (!direct_ && term.map->IsIdentity()) {
        direct_ = term.penalty;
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

  int Step(int /*most*/) override {
    for (Dual& dual : duals_) dual.Ascend(extrapolated_);
    BlendInto(x_, {}, extrapolated_);
    for (const Dual& dual : duals_) dual.Push(primal_step_, x_);
    if (direct_) direct_->Prox(primal_step_, ProxPart::kPoint, x_);
    BlendInto(x_, {2, -1}, extrapolated_);
    return 1;
  }

 private:
  Image extrapolated_;
  std::shared_ptr<Penalty> direct_;  // Taken in the primal step.
  std::vector<Dual> duals_;
  double primal_step_;
};

class AcceleratedGradient final : public EnergySolver {
 public:
  AcceleratedGradient(const Energy& energy, Image& x)
      : EnergySolver(energy, x), ahead_(x.Clone()), next_(x.Clone()), trial_(x.Clone()) {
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
    // One dual step is exact for a lone identity. Others may be nearly twice as long.
    exact_ = duals_.size() == 1 && duals_[0].term.map->IsIdentity();
    ShareSteps(exact_ ? step_ : step_ / 1.9, duals_);
  }

  int Step(int /*most*/) override {
    BlendInto(ahead_, {}, next_);
    for (auto& [term, values] : slopes_) {
      term.map->Apply(ahead_, {}, values);
      term.penalty->smooth()->Differentiate(false, values);
      term.map->ApplyAdjoint(values, {-step_, 1}, next_);
    }
    for (int round = 0;; ++round) {
      BlendInto(next_, {}, trial_);
      for (const Dual& dual : duals_) dual.Push(step_, trial_);
      if (duals_.empty() || round == (exact_ ? 1 : dual_steps_)) break;
      for (Dual& dual : duals_) dual.Ascend(trial_);
    }
    // Momentum starts again when it points uphill (O'Donoghue and Candes 2015).
    std::swap(x_, trial_);
    BlendInto(x_, {1, -1}, trial_);
    BlendInto(x_, kSubtract, ahead_);
    run_ = Dot(ahead_, trial_) > 0 ? 0 : run_ + 1;
    BlendInto(x_, {}, ahead_);
    BlendInto(trial_, {run_ / (run_ + 3.0), 1}, ahead_);
    return 1;
  }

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
  Image ahead_;  // Where the gradient is taken.
  Image next_;   // After the gradient step.
  Image trial_;
  std::vector<std::pair<Term, Image>> slopes_;
  std::vector<Dual> duals_;
  double step_;
  bool exact_;
  int dual_steps_ = 3;
  double last_energy_ = std::numeric_limits<double>::infinity();
  int run_ = 0;  // Iterations since the last restart.
};

}  // namespace

std::unique_ptr<Solver> PrimalDual(const Energy& energy, Image& x) {
  return std::make_unique<ChambollePock>(energy, x);
}

std::unique_ptr<Solver> Fista(const Energy& energy, Image& x) {
  return std::make_unique<AcceleratedGradient>(energy, x);
}

}  // namespace gibbs

#include "engine/variational/solvers/alternation.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <utility>

#include "engine/variational/solvers/quadratic_fit.h"

namespace gibbs::variational {
namespace {

using Model = QuadraticFit::Model;

class Alternation final : public EnergySolver {
 public:
  // `prepare` is called before each iteration, with their number so far.
  Alternation(const Energy& energy, Image& x, Model prior, int gradient_steps,
              std::function<void(int)> prepare = {})
      : EnergySolver(energy, x),
        fit_(Space::Of(x)),
        gradient_steps_(gradient_steps),
        prepare_(std::move(prepare)) {
    const double stiffness = std::max(1e-6, 3 * energy.prior.penalty->Stiffness());
    fit_.Add(energy.prior, prior, stiffness);
    fit_.AddData(energy.data);
    if (energy.constraint.map) fit_.Add(energy.constraint, Model::kSplit, 2 * stiffness);
  }

  int Step(int /*most*/) override {
    if (prepare_) prepare_(iterations_++);
    fit_.Improve(x_, gradient_steps_);
    return 1;
  }

 private:
  QuadraticFit fit_;
  int gradient_steps_;
  std::function<void(int)> prepare_;
  int iterations_ = 0;
};

constexpr int kHalfQuadraticSteps = 8;

// Falls in equal ratios from `first` to 1 at the last stage.
float Falling(double first, int stage, int stages) {
  return static_cast<float>(std::pow(first, std::max(0.0, 1 - (stage + 1.0) / stages)));
}

}  // namespace

std::unique_ptr<Solver> Admm(const Energy& energy, Image& x) {
  return std::make_unique<Alternation>(energy, x, Model::kSplit, 3);
}

std::unique_ptr<Solver> Artur(const Energy& energy, Image& x) {
  return std::make_unique<Alternation>(energy, x, Model::kTangent, kHalfQuadraticSteps);
}

std::unique_ptr<Solver> Legend(const Energy& energy, Image& x) {
  return std::make_unique<Alternation>(energy, x, Model::kUniform, 3);
}

std::unique_ptr<Solver> GraduatedNonConvexity(const Energy& energy, Image& x, Potential& potential,
                                              int stages) {
  const double widest = potential.has_sharp_corner() ? 4 / Potential::kNegligible : 6;
  return std::make_unique<Alternation>(
      energy, x, Model::kTangent, kHalfQuadraticSteps,
      [=, &potential](int stage) { potential.widening = Falling(widest, stage, stages); });
}

std::unique_ptr<Solver> MeanFieldAnnealing(const Energy& energy, Image& x, Potential& potential,
                                           int stages) {
  return std::make_unique<Alternation>(
      energy, x, Model::kTangent, kHalfQuadraticSteps, [=, &potential](int stage) {
        potential.temperature = stage + 1 < stages ? 0.1F * Falling(150, stage, stages) : 0;
      });
}

}  // namespace gibbs::variational

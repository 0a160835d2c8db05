#include "engine/motion/registration/descent.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

namespace gibbs::motion {
namespace {

constexpr double kLongestStep = 1.5;  // In pixels; beyond it the linear model says nothing.
constexpr double kMostStretch = 6;
// Interpolation smooths noise, and so puts ripples on the energy. They are no reason to undo a step
// shorter than this.
constexpr double kRipplePixels = 0.1;

class DescentSolver final : public Solver {
 public:
  DescentSolver(const Level& level, const DescentOptions& options, Deformation& deformation)
      : level_(level), options_(options), deformation_(deformation), source_(level.moving.grey) {
    warped_ = level.Overlay(source_, Mover(), domain_);
    blocks_ = CorrelateLocally(level.fixed.grey, warped_, domain_, options.like_sensors);
    deformation.Prepare(level, blocks_);
    start_ = present_ = {deformation.parameters(), {blocks_.energy, deformation.PriorEnergy()}};
    step_ = deformation.Solve(level, blocks_);
  }

  int Step(int /*most*/) override {
    if (done_ || !(step_.pixels > 0) || !step_.change.allFinite()) return 0;
    stretch_ = std::min(stretch_, kLongestStep / step_.pixels);
    const double pixels = stretch_ * step_.pixels;
    done_ = pixels < options_.tolerance;
    deformation_.Set(present_.parameters + stretch_ * step_.change);
    warped_ = {};
    warped_ = source_.Sample(domain_.extent(), Mover());
    blocks_ = {};
    blocks_ = CorrelateLocally(level_.fixed.grey, warped_, domain_, options_.like_sensors);
    const Measurement energy{blocks_.energy, deformation_.PriorEnergy()};
    if (pixels > kRipplePixels && !(energy.energy() <= present_.energy.energy())) {
      stretch_ /= 3;
      return 1;
    }
    present_ = {deformation_.parameters(), energy};
    if (done_) return 1;
    const Deformation::Step last = std::exchange(step_, deformation_.Solve(level_, blocks_));
    const double slope = last.pull.dot(last.change);
    const double flattening = slope - step_.pull.dot(last.change);
    stretch_ = flattening > 0 ? std::clamp(stretch_ * slope / flattening, 0.5, kMostStretch)
                              : std::min(2 * stretch_, kMostStretch);
    return 1;
  }

  Measurement Measure() override {
    const Point& best = present_.energy.energy() <= start_.energy.energy() ? present_ : start_;
    deformation_.Set(best.parameters);
    return best.energy;
  }

  Image Preview() const override { return Thumbnail(warped_, std::identity()); }

 private:
  struct Point {
    Eigen::VectorXd parameters;
    Measurement energy;
  };

  std::function<void(int, Image&)> Mover() const {
    return [this](int row, Image& positions) { deformation_.Move(level_, row, positions); };
  }

  const Level& level_;
  DescentOptions options_;
  Deformation& deformation_;
  Resampler source_;
  Image domain_;
  Image warped_;
  BlockTerms blocks_;
  Point start_;
  Point present_;
  Deformation::Step step_;
  double stretch_ = 1;
  bool done_ = false;
};

}  // namespace

SolveSummary Descend(const Level& level, const DescentOptions& options, Deformation& deformation,
                     std::string_view stage, RunControl& control) {
  DescentSolver solver(level, options, deformation);
  return Drive(solver, {.max_iterations = options.most_steps}, stage, control);
}

}  // namespace gibbs::motion

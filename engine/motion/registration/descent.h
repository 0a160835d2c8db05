#pragma once

#include <Eigen/Core>
#include <string_view>

#include "engine/core/driver.h"
#include "engine/motion/registration/levels.h"
#include "engine/motion/registration/local_correlation.h"

namespace gibbs::motion {

// A family of maps from the fixed image to the moving one, and the present member.
class Deformation {
 public:
  struct Step {
    Eigen::VectorXd pull;    // Minus the energy's gradient.
    Eigen::VectorXd change;  // To the least of its Gauss-Newton model.
    double pixels = 0;       // About how far that moves the level's pixels.
  };

  virtual ~Deformation() = default;

  // Takes the positions of a row of the level's fixed scan to those in its moving one.
  virtual void Move(const Level& level, int row, Image& positions) const = 0;
  // Lets it adapt its prior to a level, before the energy is first measured.
  virtual void Prepare(const Level& /*level*/, const BlockTerms& /*blocks*/) {}
  virtual Step Solve(const Level& level, const BlockTerms& blocks) const = 0;
  virtual double PriorEnergy() const { return 0; }

  const Eigen::VectorXd& parameters() const { return parameters_; }
  virtual void Set(const Eigen::VectorXd& parameters) { parameters_ = parameters; }

 private:
  Eigen::VectorXd parameters_;
};

struct DescentOptions {
  bool like_sensors = true;
  int most_steps = 10;
  double tolerance = 0.01;  // It ends after a step of so many pixels.
};

// Lowers the energy of local_correlation.h at one level, as one stage. The pixels that count are
// those that overlap at the start. Noise makes Gauss-Newton steps too short, so each is stretched
// by the secant through the last two gradients.
SolveSummary Descend(const Level& level, const DescentOptions& options, Deformation& deformation,
                     std::string_view stage, RunControl& control);

}  // namespace gibbs::motion

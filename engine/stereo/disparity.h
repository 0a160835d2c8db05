#pragma once

namespace gibbs::stereo {

// Whole disparities in pixels. Both ends are included.
struct DisparityRange {
  int least = 0;
  int greatest = 0;

  int count() const { return greatest - least + 1; }
};

// weight * min(|a - b|^power, limit) between the disparities a and b of neighbouring pixels.
struct DisparityPrior {
  double weight = 0;
  int power = 1;
  double limit = 1;
};

// How far a nearly rectified right image is off: what belongs at (x, y), counted from its centre,
// lies offset + roll x + scale y rows lower.
struct Misalignment {
  double offset = 0;
  double roll = 0;
  double scale = 0;

  bool operator==(const Misalignment&) const = default;
};

}  // namespace gibbs::stereo

// Part of the public API.
namespace gibbs {
using stereo::DisparityPrior;
using stereo::DisparityRange;
using stereo::Misalignment;
}  // namespace gibbs

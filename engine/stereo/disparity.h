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

}  // namespace gibbs::stereo

// Part of the public API.
namespace gibbs {
using stereo::DisparityPrior;
using stereo::DisparityRange;
}  // namespace gibbs

#pragma once

#include <vector>

#include "engine/core/status.h"

namespace gibbs {

// The two parts of the energy at the solution for one weight of the prior.
struct LCurvePoint {
  double weight = 0;
  double data_energy = 0;
  double prior_energy = 0;  // Without the weight.
};

// 0 asks for no sweep.
inline absl::Status CheckLCurvePoints(int count) {
  GIBBS_REQUIRE(count == 0 || (count >= 3 && count <= 64), "l_curve: ", count,
                " is not from 3 to 64");
  return absl::OkStatus();
}

// `count` weights in equal ratios from centre / spread to centre * spread.
std::vector<double> SweepWeights(double centre, double spread, int count);

// The weight at the curve's corner: with both axes scaled to [0, 1], the point farthest below the
// line between its ends. The points come in order of rising weight.
double CornerWeight(const std::vector<LCurvePoint>& curve);

}  // namespace gibbs

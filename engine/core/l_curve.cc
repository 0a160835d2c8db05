#include "engine/core/l_curve.h"

#include <algorithm>
#include <cmath>

namespace gibbs {

std::vector<double> SweepWeights(double centre, double spread, int count) {
  std::vector<double> weights(count);
  for (int i = 0; i < count; ++i) weights[i] = centre * std::pow(spread, 2.0 * i / (count - 1) - 1);
  return weights;
}

double CornerWeight(const std::vector<LCurvePoint>& curve) {
  const double data_range = curve.back().data_energy - curve.front().data_energy;
  const double prior_range = curve.front().prior_energy - curve.back().prior_energy;
  if (!(data_range > 0 && prior_range > 0)) return curve[curve.size() / 2].weight;
  return std::ranges::min(curve, {},
                          [&](const LCurvePoint& point) {
                            return point.data_energy / data_range +
                                   point.prior_energy / prior_range;
                          })
      .weight;
}

}  // namespace gibbs

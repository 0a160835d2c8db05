#include "engine/restoration/observation.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gibbs::restoration {
namespace {

// Fitted for least error on photographs under measured camera shake; in deviations of the noise.
constexpr double kTvWeight = 0.25;
constexpr double kBlockLambda = 0.4;
constexpr double kLastSigma = 2.9;
constexpr double kFirstSigmaGain = 3;  // Over the geometric mean of the detail and the last sigma.
constexpr double kUsualLogFall = 1.8;  // A schedule that falls further gets more iterations.

}  // namespace

std::shared_ptr<variational::Fidelity> GaussianFidelity(Image values, Image weights) {
  const int sharing = weights.channels() > 1 ? 1 : values.channels();
  return std::make_shared<variational::Fidelity>(variational::Observed{
      .values = std::move(values), .weights = std::move(weights), .channels = sharing});
}

Observation InverseDefaults(double sigma, double detail, Effort effort, double gain) {
  const double first = std::max(kLastSigma, kFirstSigmaGain * std::sqrt(detail * kLastSigma));
  const double length = std::max(1.0, std::log(first / kLastSigma) / kUsualLogFall);
  return {.image_unit = sigma,
          .energy_unit = sigma * sigma,
          .tv_weight = gain * kTvWeight / std::sqrt(detail),
          .edge = detail / gain,
          .block_lambda = kBlockLambda,
          .schedule = {.iterations = static_cast<int>(length * ByEffort(effort, 4, 6, 20)),
                       .gradient_steps = ByEffort(effort, 4, 6, 7),
                       .first_sigma = first / gain,
                       .last_sigma = kLastSigma / gain}};
}

}  // namespace gibbs::restoration

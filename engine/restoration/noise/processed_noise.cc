#include "engine/restoration/noise/processed_noise.h"

#include <algorithm>
#include <cmath>

#include "engine/core/statistics.h"
#include "engine/restoration/noise/spectrum_fit.h"

namespace gibbs::restoration {
namespace {

// A logistic function of the logarithms of each subband's quantiles, in shares of white. Fitted by
// tests/bench/fit_processed_noise.py.
constexpr std::array kQuantiles = {0.1, 0.5, 0.85};
constexpr std::array<std::array<double, kQuantiles.size()>, kSubbands.size()> kWeights = {
    {{0.28, -2.05, 0.48}, {1.01, 1.24, 0.18}, {0.37, 1.25, -0.30}, {-0.54, 0.15, -1.68}}};
constexpr double kIntercept = 2.81;
constexpr double kFloor = 1e-3;
constexpr double kCeiling = 14.0 / 255;

}  // namespace

float ProcessedVariance(const Cells& brightness, const std::vector<int>& among, int channels,
                        double white) {
  double score = kIntercept;
  for (size_t subband = 0; subband < kSubbands.size(); ++subband) {
    const std::vector<float> power = brightness.Whitened(kSubbands[subband]);
    for (size_t index = 0; index < kQuantiles.size(); ++index) {
      // The first component is the brightness times the root of the number of channels.
      const double size =
          std::sqrt(channels * double{QuantileAmong(among, power, kQuantiles[index])});
      score += kWeights[subband][index] * std::log(size / white + kFloor);
    }
  }
  return static_cast<float>(std::pow(white * kCeiling / (1 + std::exp(-score)), 2));
}

double WhiteLevel(const Image& image, const Image& weights, double usual) {
  constexpr int kSamples = 512;
  std::vector<float> values = SampleValues(image, 0, weights, kSamples);
  std::ranges::sort(values);
  double step = usual / 16;
  for (size_t at = 1; at < values.size(); ++at) {
    if (values[at] > values[at - 1]) step = std::min(step, double{values[at]} - values[at - 1]);
  }
  return std::max(usual, 255 * step);
}

std::span<const float> ProcessedShares(bool first) {
  // Fitted for least error on the even half of the PolyU photographs. Colour blotches are coarse.
  static constexpr std::array kLuma = {1.0F, 0.16F};
  static constexpr std::array kChroma = {1.2F, 0.4F, 0.12F};
  return first ? std::span<const float>(kLuma) : kChroma;
}

}  // namespace gibbs::restoration

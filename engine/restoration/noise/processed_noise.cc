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
    {{-0.06, -0.76, -0.65}, {0.77, 0.07, -0.28}, {0.61, 0.54, 0.71}, {0.04, -0.05, 0.26}}};
constexpr double kIntercept = 7.92;
constexpr double kFloor = 1e-3;
constexpr double kCeiling = 14.0 / 255;

// Real cameras need more than the simulated one; chosen on the even half of the PolyU photographs.
constexpr double kRealCameraOffset = 1.8;
// But they leave little at the finest frequencies. A picture is sharp and clean as far as its
// busiest cells exceed this share of white there,
constexpr double kBusiestShare = 0.97;
constexpr double kMostFineDetail = 0.021;
constexpr double kDetailWeight = 3;
// and textured all over as its flattest go from the first of these to the second.
constexpr float kProcessedFloor = 0.006F;
constexpr float kTexturedFloor = 0.01F;

}  // namespace

float ProcessedVariance(const Cells& brightness, const std::vector<int>& among, int channels,
                        double white) {
  // The first component is the brightness times the root of the number of channels.
  const auto size = [&](const std::vector<float>& power, double share) {
    return std::sqrt(channels * double{QuantileAmong(among, power, share)}) / white;
  };
  double score = kIntercept + kRealCameraOffset;
  std::vector<float> power;
  for (size_t subband = 0; subband < kSubbands.size(); ++subband) {
    power = brightness.Whitened(kSubbands[subband]);
    for (size_t index = 0; index < kQuantiles.size(); ++index)
      score += kWeights[subband][index] * std::log(size(power, kQuantiles[index]) + kFloor);
  }
  score -= kDetailWeight * std::log(std::max(1.0, size(power, kBusiestShare) / kMostFineDetail));
  const double share =
      Ramp(static_cast<float>(size(power, kQuantiles[0])), kTexturedFloor, kProcessedFloor);
  return static_cast<float>(std::pow(share * white * kCeiling / (1 + std::exp(-score)), 2));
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

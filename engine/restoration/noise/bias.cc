#include "engine/restoration/noise/bias.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "engine/core/arithmetic.h"

namespace gibbs::restoration {
namespace {

// All in deviations of the noise.
double Below(double t) { return std::erfc(-t / std::numbers::sqrt2) / 2; }
double Density(double t) { return std::exp(-t * t / 2) / std::sqrt(2 * std::numbers::pi); }
double ClippedMean(double t) { return t * Below(t) + Density(t); }

double RicianMean(double t) {
  const double quarter = t * t / 4;
  return std::sqrt(std::numbers::pi / 2) * std::exp(-quarter) *
         ((1 + 2 * quarter) * std::cyl_bessel_i(0, quarter) +
          2 * quarter * std::cyl_bessel_i(1, quarter));
}

// The argument in [low, high] at which a rising function has this value, or the nearer end.
double Invert(double (*function)(double), double value, double low, double high) {
  for (int step = 0; step < 24; ++step)
    (function((low + high) / 2) < value ? low : high) = (low + high) / 2;
  return low;
}

// A mean less the true value of at least 0, tabulated up to `reach`.
class BiasTable {
 public:
  BiasTable(double (*mean_of)(double), double reach)
      : per_unit_(static_cast<float>((kSize - 1) / reach)) {
    for (int at = 0; at < kSize; ++at) {
      const double mean = at / double{per_unit_};
      biases_[at] = static_cast<float>(mean - Invert(mean_of, mean, 0, reach));
    }
  }

  float At(float mean) const {
    const float position = std::clamp(mean * per_unit_, 0.0F, kSize - 1.001F);
    const int at = static_cast<int>(position);
    return biases_[at] + (position - static_cast<float>(at)) * (biases_[at + 1] - biases_[at]);
  }

 private:
  static constexpr int kSize = 128;
  float per_unit_;
  std::array<float, kSize> biases_{};
};

constexpr float kClippingReach = 3;
constexpr float kRicianReach = 6;  // Beyond it, the mean is sqrt(t^2 + 1).

}  // namespace

void RemoveClippingBias(ValueRange limits, double sigma, Image& image) {
  static const BiasTable table(ClippedMean, kClippingReach);
  const auto unit = static_cast<float>(sigma);
  const ValueRange safe{limits.least + kClippingReach * unit,
                        limits.greatest - kClippingReach * unit};
  Transform(image, [&](float mean) {
    float value = mean;
    if (mean < safe.least) value -= unit * table.At((mean - limits.least) / unit);
    if (mean > safe.greatest) value += unit * table.At((limits.greatest - mean) / unit);
    return std::clamp(value, limits.least, limits.greatest);
  });
}

double ClippedVariance(double distance) {
  const double t = Invert(ClippedMean, distance, -6, 6);
  return (t * t + 1) * Below(t) + t * Density(t) - std::pow(ClippedMean(t), 2);
}

void RemoveRicianBias(double sigma, Image& image) {
  static const BiasTable table(RicianMean, kRicianReach);
  Transform(image, [unit = static_cast<float>(sigma)](float mean) {
    const float t = mean / unit;
    if (t >= kRicianReach) return mean * std::sqrt(1 - 1 / t / t);
    return std::max(0.0F, mean - unit * table.At(t));
  });
}

double RicianSigma(double mean, double deviation) {
  const auto variance = [](double t) { return 2 + t * t - std::pow(RicianMean(t), 2); };
  double low = 0;
  double high = 2 * kRicianReach;
  for (int step = 0; step < 24; ++step) {
    const double t = (low + high) / 2;
    (RicianMean(t) * deviation < mean * std::sqrt(variance(t)) ? low : high) = t;
  }
  return deviation / std::sqrt(variance(low));
}

}  // namespace gibbs::restoration

#include "engine/restoration/noise/noise_level.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "engine/core/quantile.h"
#include "engine/core/statistics.h"
#include "engine/restoration/noise/bias.h"
#include "engine/restoration/noise/spectrum_fit.h"
#include "engine/restoration/noise/variance_curve.h"
#include "engine/variational/operators/blur.h"

namespace gibbs::restoration {
namespace {

// The cells of each of an image's channels, in multiples of `unit`.
struct Sample {
  Sample(const Image& image, const Image& weights) {
    const ValueRange range = UsualRange(image, weights);
    unit = std::max({-range.least, range.greatest, 1e-30F});
    cells = CellValues::Of(image, weights, unit);
    if (empty()) return;
    known = KnownCells(cells.known, cells.values.width(), known_share);
    if (known_share < 0.98F) cells.enough = false;
  }

  bool empty() const { return cells.values.empty(); }

  // The knots of all channels' curves, in the image's units.
  std::vector<std::pair<double, double>> Knots() const {
    std::vector<std::pair<double, double>> knots;
    for (int channel = 0; channel < cells.values.channels(); ++channel) {
      const Cells own(cells.values, channel);
      for (const auto [brightness, variance] :
           VarianceCurve::Of(own, WithoutBlanks(own, known)).knots) {
        if (variance > 0)
          knots.emplace_back(unit * brightness, unit * unit * variance / known_share);
      }
    }
    return knots;
  }

  double unit;
  CellValues cells;
  std::vector<int> known;
  float known_share = 1;
};

NoiseLevel FromCells(const Sample& sample, int channel) {
  const Cells cells(sample.cells.values, channel);
  // A few cells, such as those around a hot pixel, count for no more than other strong edges.
  std::vector<float> details(cells.size());
  for (int cell = 0; cell < cells.size(); ++cell) details[cell] = cells.detail(cell);
  const float strong = Quantile(details, 0.98);
  double detail = 0;
  for (const float own : details) detail += strong > 0 ? std::min(own, 2 * strong) : own;

  const SpectrumFit fit =
      SpectrumFit::Of(cells, WithoutBlanks(cells, sample.known), {}, sample.cells.enough);
  // Compression leaves errors at the middle frequencies where it has emptied the finest.
  const float compressed = !sample.cells.enough ? 0 : fit.Steepness() * fit.levels[2];
  const float variance =
      std::max(kSubbands[1].MeanOf(fit.Noise()), compressed) / sample.known_share;
  return {variance > 1e-18F ? sample.unit * std::sqrt(variance) : 0,
          sample.unit * detail / cells.size()};
}

// For images too narrow for a block: the median difference between neighbours.
NoiseLevel FromDifferences(const Image& image, int channel) {
  constexpr size_t kMaxSamples = 1 << 16;
  std::vector<double> differences;
  for (int row = 0; row < image.rows() && differences.size() < kMaxSamples; ++row) {
    const float* values = image.Row(row, channel);
    for (int x = 0; x < image.width() && differences.size() < kMaxSamples; ++x) {
      if (x > 0) differences.push_back(std::abs(double{values[x]} - values[x - 1]));
      if (row > 0)
        differences.push_back(std::abs(double{values[x]} - image.Row(row - 1, channel)[x]));
    }
  }
  constexpr double kMedianPerSigma = 0.6745 * std::numbers::sqrt2;
  const double sigma = Quantile(differences, 0.5) / kMedianPerSigma;
  return {sigma, 2 * sigma};
}

}  // namespace

NoiseLevel EstimateNoise(const Image& image, const Image& weights) {
  const Sample sample(image, weights);
  std::vector<NoiseLevel> levels(image.channels());
  ParallelFor(image.channels(), [&](int channel) {
    levels[channel] = sample.empty() ? FromDifferences(image, channel) : FromCells(sample, channel);
  });
  NoiseLevel mean;
  for (const NoiseLevel& level : levels) {
    mean.sigma += level.sigma * level.sigma / image.channels();
    mean.detail += level.detail / image.channels();
  }
  mean.sigma = std::sqrt(mean.sigma);
  return mean;
}

double EstimateGain(const Image& image, const Image& weights, double magnitude) {
  const auto tiny = static_cast<float>(std::max(1e-30, 1e-9 * magnitude));
  Image scaled = variational::BoxMean(image, image.extent().depth > 1 ? 2 : 4);
  ForEachRow(image.extent(), image.channels(), [&](int row) {
    for (int channel = 0; channel < image.channels(); ++channel) {
      float* means = scaled.Row(row, channel);
      std::transform(
          means, means + image.width(), image.Row(row, channel), means,
          [=](float mean, float value) { return (value - mean) / std::sqrt(mean + tiny); });
    }
  });
  return std::max<double>(tiny, std::pow(EstimateNoise(scaled, weights).sigma, 2));
}

CountScale EstimateCountScale(const Image& image, const Image& weights, double magnitude,
                              std::optional<double> gain, std::optional<double> baseline) {
  // A baseline must explain at least this share of the lowest variance, or it is taken for chance.
  constexpr double kLeastEffect = 0.35;
  const auto knots =
      baseline ? std::vector<std::pair<double, double>>() : Sample(image, weights).Knots();
  if (knots.size() >= 3) {
    // Least squares of the relative errors.
    const auto mean_of = [&](auto term) {
      double sum = 0;
      double total = 0;
      for (const auto& [level, variance] : knots) {
        const double weight = std::pow(knots[0].second / variance, 2);
        sum += weight * term(level, variance);
        total += weight;
      }
      return sum / total;
    };
    const double x = mean_of([](double level, double /*variance*/) { return level; });
    const double y = mean_of([](double /*level*/, double variance) { return variance; });
    const double slope =
        mean_of([=](double level, double variance) { return (level - x) * (variance - y); }) /
        mean_of([=](double level, double /*variance*/) { return (level - x) * (level - x); });
    const auto [least, greatest] = std::ranges::minmax(knots);
    const double zero = x - y / slope;
    if (greatest.second > 1.3 * least.second && slope > 0 && zero < least.first &&
        std::abs(zero) > kLeastEffect * (least.first - zero))
      return {gain.value_or(slope), zero};
  }
  if (gain) return {*gain, baseline.value_or(0)};
  Image above = image.Clone();
  Transform(above, [zero = static_cast<float>(baseline.value_or(0))](float value) {
    return std::max(0.0F, value - zero);
  });
  return {EstimateGain(above, weights, magnitude), baseline.value_or(0)};
}

double EstimateRicianSigma(const Image& image, const Image& weights) {
  std::vector<double> sigmas;
  for (const auto& [level, variance] : Sample(image, weights).Knots())
    sigmas.push_back(RicianSigma(level, std::sqrt(variance)));
  return sigmas.empty() ? EstimateNoise(image, weights).sigma : Quantile(sigmas, 0.4);
}

Spectrum EstimateSteadySpectrum(const Image& image, const Image& weights) {
  // Heavy tails tie the frequencies together, so a narrow choice of cells would bias the result.
  constexpr double kShare = 0.6;
  // Of the two middle subbands' mean over the finest, in which such strong noise drowns the scene.
  constexpr float kWhiteRatio = 1.15F;
  constexpr float kCorrelatedRatio = 1.3F;
  // The coarsest subband holds most of the scene, and gets at most this many times the next one's.
  constexpr float kMostRise = 1.3F;
  const Sample sample(image, weights);
  Spectrum mean{};
  if (!sample.cells.enough) {
    mean.fill(static_cast<float>(std::pow(EstimateNoise(image, weights).sigma, 2)));
    return mean;
  }
  for (int channel = 0; channel < image.channels(); ++channel) {
    const Cells cells(sample.cells.values, channel);
    const SpectrumFit fit =
        SpectrumFit::Of(cells, WithoutBlanks(cells, sample.known), {}, false, kShare);
    const float correlated =
        Ramp((fit.levels[1] + fit.levels[2]) / 2 / fit.levels[3], kWhiteRatio, kCorrelatedRatio);
    for (size_t at = 0; at < mean.size(); ++at) {
      const bool coarse = Subband{0, kSubbands[0].last}.Has(static_cast<int>(at));
      const float measured =
          coarse ? std::min(fit.levels[0], kMostRise * fit.levels[1]) : fit.power[at];
      mean[at] +=
          static_cast<float>(sample.unit * sample.unit *
                             std::lerp(fit.levels[3], measured, correlated) / image.channels());
    }
  }
  return mean;
}

}  // namespace gibbs::restoration

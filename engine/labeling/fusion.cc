#include "engine/labeling/fusion.h"

#include <cmath>
#include <map>
#include <numeric>

namespace gibbs::labeling {
namespace {

constexpr int kBins = 256;
constexpr double kDeviationsCovered = 6;  // Either side of the class's mean.
constexpr double kTailCost = 8;

using Histogram = std::vector<double>;

Histogram Smooth(const Histogram& counts, double width) {
  std::vector<double> kernel(kBins);
  for (int distance = 0; distance < kBins; ++distance)
    kernel[distance] = std::exp(-0.5 * std::pow(distance / width, 2));
  Histogram smooth(kBins);
  for (int from = 0; from < kBins; ++from) {
    for (int to = 0; to < kBins && counts[from] > 0; ++to)
      smooth[to] += counts[from] * kernel[std::abs(to - from)];
  }
  return smooth;
}

// Bumps under a twentieth of the highest do not count.
int CountModes(const Histogram& density) {
  const double least = std::ranges::max(density) / 20;
  int modes = 0;
  for (int bin = 1; bin + 1 < kBins; ++bin) {
    modes +=
        density[bin] > least && density[bin] > density[bin - 1] && density[bin] >= density[bin + 1]
            ? 1
            : 0;
  }
  return modes;
}

// The finest smoothing that has the longest-lived number of modes.
Histogram SmoothToStableModes(const Histogram& counts) {
  constexpr double kBinsPerDeviation = kBins / (2 * kDeviationsCovered);
  std::map<int, std::pair<int, Histogram>> by_modes;
  for (int step = 0; step < 8; ++step) {
    Histogram density = Smooth(counts, kBinsPerDeviation * 0.2 * std::pow(1.25, step));
    auto& [lifetime, finest] = by_modes[CountModes(density)];
    if (lifetime++ == 0) finest = std::move(density);
  }
  return std::ranges::max_element(by_modes, {},
                                  [](const auto& entry) { return entry.second.first; })
      ->second.second;
}

Potential FromHistogram(const Histogram& counts, double first_value, double bin_width) {
  const Histogram density = SmoothToStableModes(counts);
  const double peak = std::max(std::ranges::max(density), 1e-300);
  const auto cost = [&](int bin) {
    return -std::log(std::max(density[bin] / peak, std::exp(-kTailCost)));
  };
  const auto slope = [&](int bin) { return density[bin + 1] - density[bin]; };
  const auto bend = [&](int bin) { return slope(bin) - slope(bin - 1); };
  const auto band = [&](int bin) { return static_cast<int>(2.999 * cost(bin) / kTailCost + 1e-3); };
  Potential potential;
  const auto add = [&](double bin, double value) {
    const double knot = first_value + bin * bin_width;
    if (!potential.values.empty() && knot <= potential.values.back()) return;  // Lost to rounding.
    potential.values.push_back(knot);
    potential.costs.push_back(value);
  };
  // Far from every class, the nearest should still win.
  add(-4.0 * kBins, 3 * kTailCost);
  add(0, cost(0));
  for (int bin = 2; bin + 2 < kBins && std::ssize(potential.values) < kBins - 2; ++bin) {
    const bool turns =
        (slope(bin - 1) > 0) != (slope(bin) > 0) || (bend(bin - 1) > 0) != (bend(bin) > 0);
    if (band(bin) != band(bin - 1) || (turns && band(bin) < 3)) add(bin, cost(bin));
  }
  add(kBins - 1, cost(kBins - 1));
  add(5.0 * kBins, 3 * kTailCost);
  return potential;
}

double CostAt(const Potential& potential, double value) {
  const auto& [values, costs, reliability] = potential;
  const size_t next = std::clamp<size_t>(std::ranges::upper_bound(values, value) - values.begin(),
                                         1, values.size() - 1);
  return std::lerp(
      costs[next - 1], costs[next],
      std::clamp((value - values[next - 1]) / (values[next] - values[next - 1]), 0.0, 1.0));
}

struct ClassHistogram {
  Histogram counts = Histogram(kBins);
  double first_value = 0;
  double bin_width = 0;

  double MeanCost(const Potential& potential) const {
    double sum = 0;
    for (int bin = 0; bin < kBins; ++bin)
      sum += counts[bin] * std::min(kTailCost, CostAt(potential, first_value + bin * bin_width));
    return sum / std::max(1e-300, std::reduce(counts.begin(), counts.end()));
  }
};

ClassHistogram Count(const Image& values, int band, const Image& shares, int k,
                     const Gaussian& moments) {
  const double deviation =
      std::sqrt(moments.covariance[static_cast<size_t>(band) * values.channels() + band]);
  ClassHistogram histogram{.first_value = moments.mean[band] - kDeviationsCovered * deviation,
                           .bin_width = 2 * kDeviationsCovered * deviation / (kBins - 1)};
  for (int row = 0; row < values.rows(); ++row) {
    ThrowIfCancelled();
    for (int x = 0; x < values.width(); ++x) {
      const double bin =
          (values.Row(row, band)[x] - histogram.first_value) / histogram.bin_width + 0.5;
      if (bin >= 0 && bin < kBins) histogram.counts[static_cast<int>(bin)] += shares.Row(row, k)[x];
    }
  }
  return histogram;
}

}  // namespace

std::vector<std::vector<Potential>> DerivePotentials(const Image& values, const Image& shares,
                                                     const BandScale& scale) {
  Mixture moments = FitGaussians(values, shares, scale);
  for (Gaussian& gaussian : moments) Regularize(gaussian, scale, 1e-3);
  const int classes = shares.channels();
  std::vector<std::vector<Potential>> potentials(classes,
                                                 std::vector<Potential>(values.channels()));
  ParallelFor(values.channels(), [&](int band) {
    std::vector<ClassHistogram> histograms(classes);
    for (int k = 0; k < classes; ++k) histograms[k] = Count(values, band, shares, k, moments[k]);
    for (int k = 0; k < classes; ++k) {
      ThrowIfCancelled();
      Potential& potential = potentials[k][band] =
          FromHistogram(histograms[k].counts, histograms[k].first_value, histograms[k].bin_width);
      double margin = 0;
      for (const ClassHistogram& other : histograms)
        margin += other.MeanCost(potential) - histograms[k].MeanCost(potential);
      potential.reliability = std::max(0.01, margin / (kTailCost * std::max(1, classes - 1)));
    }
  });
  return potentials;
}

}  // namespace gibbs::labeling

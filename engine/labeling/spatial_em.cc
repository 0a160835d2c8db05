#include "engine/labeling/spatial_em.h"

#include <Eigen/Core>
#include <cmath>
#include <valarray>

#include "engine/core/quantile.h"
#include "engine/mrf/site_sweeper.h"

namespace gibbs::labeling {
namespace {

// The weight stays at its start for these steps, while the classes find their places.
constexpr int kStepsAtFirstWeight = 4;

// Where a Potts field starts to form regions: exact on a square grid, and about half that in a
// volume.
double CriticalWeight(double classes, double neighbors) {
  return std::log(1 + std::sqrt(classes)) * (neighbors <= 4 ? 4 / neighbors : 2 / (neighbors - 2));
}

// (1 + 2 rho)^2, where rho is the correlation of neighbouring amplitudes. It comes from the median
// relative difference at 1 pixel against that at 3, where speckle is taken to be independent.
double SpeckleArea(const Samples& samples) {
  constexpr int kFar = 3;
  const Image& values = samples.values;
  const auto usable = [&](int row, int x) {
    return x + kFar < values.width() &&
           samples.weight.Row(row)[x] * samples.weight.Row(row)[x + 1] *
                   samples.weight.Row(row)[x + kFar] >
               0 &&
           values.Row(row)[x] > 0;
  };
  const std::vector<PixelPosition> pixels = PickPixels(values.extent(), 1 << 14, usable);
  const auto median = [&](int lag) {
    std::vector<float> differences;
    differences.reserve(pixels.size());
    for (const auto [row, x] : pixels) {
      const float* pair = values.Row(row) + x;
      differences.push_back(std::abs(pair[0] - pair[lag]) / (pair[0] + pair[lag]));
    }
    return Quantile(differences, 0.5);
  };
  const double far = median(kFar);
  const double correlation = far > 0 ? 1 - std::pow(median(1) / far, 2) : 0;
  return std::pow(1 + 2 * std::max(0.0, correlation), 2);
}

}  // namespace

double ResidualCorrelation(const Samples& samples, const BandScale& scale, const Image& shares) {
  const Image& values = samples.values;
  const Mixture classes = FitGaussians(values, shares, scale);
  const auto used = [&](int row, int x) { return samples.weight.Row(row)[x] > 0; };
  double products = 0;
  double squares = 1e-12;
  for (const auto [row, x] : PickPixels(values.extent(), 1 << 13, used)) {
    for (const Offset offset : Offsets(Topology::kGrid4)) {
      const mrf::NeighborSpan span = mrf::Neighbors(values.extent(), row, offset);
      for (int k = 0; k < shares.channels() && x < span.end; ++k) {
        if (shares.Row(row, k)[x] * shares.Row(span.row, k)[x + offset.dx] < 0.5F) continue;
        for (int band = 0; band < values.channels(); ++band) {
          const double own =
              (values.Row(row, band)[x] - classes[k].mean[band]) / scale.deviation[band];
          const double other = (values.Row(span.row, band)[x + offset.dx] - classes[k].mean[band]) /
                               scale.deviation[band];
          products += own * other;
          squares += (own * own + other * other) / 2;
        }
      }
    }
  }
  return products / squares;
}

SpatialEm::SpatialEm(const Samples& samples, const BandScale& scale, ClassModel model, Image shares,
                     const SpatialEmOptions& options)
    : samples_(samples),
      scale_(scale),
      options_(options),
      model_(std::move(model)),
      shares_(std::move(shares)),
      neighbors_(2 + 2 / options.spacing.y +
                 (samples.values.extent().depth > 1 ? 2 / options.spacing.z : 0)),
      least_weight_(options.least_weight *
                    CriticalWeight(static_cast<double>(model_.classes.size()), neighbors_)),
      weight_(options.weight.value_or(least_weight_)),
      sample_count_(FitGaussians(samples.weight, samples.weight, {{0}, {1}})[0].weight),
      speckle_area_(model_.likelihood == Likelihood::kSar && !options.weight ? SpeckleArea(samples)
                                                                             : 1) {
  if (shares_.empty()) {
    shares_ = Image(samples.values.extent(), static_cast<int>(model_.classes.size()));
    UpdateCosts();
    UpdateShares(0);
  } else {
    FitClasses();
  }
  first_ = SpatialEm::Measure();
}

int SpatialEm::Step(int /*most*/) {
  const MeanFieldSums sums = UpdateShares(weight_);
  const double disagreement = std::max(0.0, sums.edges - sums.agreement) / 2;
  const auto classes = static_cast<double>(model_.classes.size());
  if (options_.learn_classes) FitClasses();
  if (!options_.weight && ++steps_ >= kStepsAtFirstWeight && model_.classes.size() > 1) {
    const double share = (disagreement + 1) / (sums.edges / 2 + 2);
    weight_ = std::max(std::log(2 * (classes - 1) / share) / neighbors_, least_weight_);
  }
  return 1;
}

Measurement SpatialEm::Measure() {
  const ClassKernels kernels = SelectClassKernels();
  const MeanFieldSums sums = SumOverRows(
      costs_.extent(), 2 * costs_.channels(), MeanFieldSums{}, [&](int row, MeanFieldSums& sum) {
        sum += kernels.measure_shares(costs_, samples_.weight, options_.spacing, row, shares_);
      });
  const double log_normalizer =
      sums.edges * (costs_.channels() - 1) / neighbors_ * std::exp(-neighbors_ * weight_);
  Measurement measurement{
      sums.data, weight_ * (sums.edges - sums.agreement) / 2 + log_normalizer - sums.entropy};
  measurement.constant = measurement.energy() - sample_count_;  // Tolerances are then nats a pixel.
  return measurement;
}

void SpatialEm::UpdateCosts() {
  ClassModel tempered = model_;
  tempered.looks /= speckle_area_;
  costs_ = {};
  costs_ = options_.values_are_costs ? samples_.values.Clone() : ClassCosts(tempered, samples_);
}

MeanFieldSums SpatialEm::UpdateShares(double weight) {
  const ClassKernels kernels = SelectClassKernels();
  const Extent extent = costs_.extent();
  MeanFieldSums sums;
  for (const int parity : {0, 1}) {
    sums += SumOverRows(
        extent, 2 * costs_.channels(), MeanFieldSums{}, [&](int row, MeanFieldSums& sum) {
          if (mrf::RowParity(extent, row) != parity) return;
          sum += kernels.update_shares(costs_, samples_.weight, static_cast<float>(weight),
                                       options_.spacing, row, shares_);
        });
  }
  return sums;
}

// For Student's t, a pixel also weighs (v + d) / (v + m), which is in proportion to
// exp(-2 (cost - the cost at the mean) / (v + d)). A class's weight stays the sum of its shares.
Mixture SpatialEm::FitMoments() const {
  if (model_.likelihood != Likelihood::kStudent || costs_.empty())
    return FitGaussians(samples_.values, shares_, scale_);
  const ClassKernels kernels = SelectClassKernels();
  const auto rate =
      static_cast<float>(2 / (model_.degrees_of_freedom + samples_.values.channels()));
  std::vector<float> at_mean;
  at_mean.reserve(model_.classes.size());
  for (const ClassParameters& parameters : model_.classes) {
    at_mean.push_back(Whiten(parameters.components, model_.degrees_of_freedom).value()[0].constant -
                      static_cast<float>(std::log(parameters.proportion.value_or(1))));
  }
  const int width = shares_.width();
  Image weights(shares_.extent(), shares_.channels());
  const std::valarray<double> sizes = SumOverRows(
      shares_.extent(), 2 * shares_.channels(), std::valarray<double>(shares_.channels()),
      [&](int row, std::valarray<double>& sums) {
        for (int k = 0; k < shares_.channels(); ++k) {
          float* weight = weights.Row(row, k);
          const float* cost = costs_.Row(row, k);
          const float* share = shares_.Row(row, k);
          for (int x = 0; x < width; ++x) weight[x] = rate * (at_mean[k] - cost[x]);
          kernels.exponentiate(weight, width);
          for (int x = 0; x < width; ++x) weight[x] *= share[x];
          sums[k] += Eigen::Map<const Eigen::VectorXf>(share, width).sum();
        }
      });
  Mixture moments = FitGaussians(samples_.values, weights, scale_);
  for (size_t k = 0; k < moments.size(); ++k) moments[k].weight = sizes[k];
  return moments;
}

void SpatialEm::FitClasses() {
  Mixture moments = FitMoments();
  if (options_.learn_looks) model_.looks = EstimateLooks(moments);
  if (model_.likelihood != Likelihood::kSar) ShareCovariance(moments);
  for (size_t k = 0; k < moments.size(); ++k) {
    ClassParameters& parameters = model_.classes[k];
    if (options_.proportion_power > 0)
      parameters.proportion =
          std::pow((moments[k].weight + 1e-3) / sample_count_, options_.proportion_power);
    const bool fitted_before = !parameters.components.empty() || !parameters.intensities.empty();
    if (moments[k].weight < 1e-3 && fitted_before) continue;
    if (model_.likelihood == Likelihood::kSar) {
      SetIntensities(moments[k], scale_, parameters);
    } else {
      parameters.components = {moments[k]};
      parameters.components[0].weight = 1;
    }
  }
  UpdateCosts();
}

// Mixed pixels at boundaries widen some classes more than others, and a wide class then takes its
// neighbours' pixels. One covariance for all resists that, so it is kept unless it fits worse.
// Student's classes meet it half way, so that none can shrink onto a single value.
void SpatialEm::ShareCovariance(Mixture& moments) const {
  constexpr double kNatsWorthSeparate = 0.03;  // A pixel.
  Gaussian pooled{sample_count_, scale_.mean, std::vector<double>(moments[0].covariance.size())};
  double gain = 0;
  for (Gaussian& gaussian : moments) {
    Regularize(gaussian, scale_, kClassVarianceFloor);
    const double share = gaussian.weight / sample_count_;
    for (size_t i = 0; i < pooled.covariance.size(); ++i)
      pooled.covariance[i] += share * gaussian.covariance[i];
    gain -= share * LogDeterminant(gaussian) / 2;
  }
  gain += LogDeterminant(pooled) / 2;
  double pooling = options_.covariance == Covariance::kShared ? 1 : 0;
  if (options_.covariance == Covariance::kAuto)
    pooling = model_.likelihood == Likelihood::kStudent
                  ? 0.5
                  : static_cast<double>(gain <= kNatsWorthSeparate);
  for (Gaussian& gaussian : moments) {
    for (size_t i = 0; i < pooled.covariance.size(); ++i)
      gaussian.covariance[i] = std::lerp(gaussian.covariance[i], pooled.covariance[i], pooling);
  }
}

Image SpatialEm::Preview() const {
  return LabelThumbnail(mrf::CheapestLabels(Costs(costs_.Clone())));
}

}  // namespace gibbs::labeling

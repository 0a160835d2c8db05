#include "engine/labeling/spatial_em.h"

#include <cmath>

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

SpatialEm::SpatialEm(const Samples& samples, const BandScale& scale, ClassModel model, Image shares,
                     const SpatialEmOptions& options)
    : samples_(samples),
      scale_(scale),
      options_(options),
      model_(std::move(model)),
      shares_(std::move(shares)),
      neighbors_(2 + 2 / options.spacing.y +
                 (samples.values.extent().depth > 1 ? 2 / options.spacing.z : 0)),
      weight_(options.weight.value_or(
          CriticalWeight(static_cast<double>(model_.classes.size()), neighbors_))),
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
    weight_ = std::max(std::log(2 * (classes - 1) / share) / neighbors_,
                       CriticalWeight(classes, neighbors_));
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
  costs_ = ClassCosts(tempered, samples_);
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

void SpatialEm::FitClasses() {
  Mixture moments = FitGaussians(samples_.values, shares_, scale_);
  if (options_.learn_looks) model_.looks = EstimateLooks(moments);
  if (model_.likelihood == Likelihood::kGaussian) ShareCovariance(moments);
  for (size_t k = 0; k < moments.size(); ++k) {
    ClassParameters& parameters = model_.classes[k];
    if (options_.learn_proportions)
      parameters.proportion = (moments[k].weight + 1e-3) / sample_count_;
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
  if (options_.covariance == Covariance::kSeparate ||
      (options_.covariance == Covariance::kAuto && gain > kNatsWorthSeparate))
    return;
  for (Gaussian& gaussian : moments) gaussian.covariance = pooled.covariance;
}

Image SpatialEm::Preview() const {
  return LabelThumbnail(mrf::CheapestLabels(Costs(costs_.Clone())));
}

}  // namespace gibbs::labeling

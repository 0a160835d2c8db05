#include "engine/labeling/gaussians.h"

#include <Eigen/Cholesky>
#include <cmath>
#include <numbers>
#include <numeric>
#include <valarray>

namespace gibbs::labeling {
namespace {

using Matrix = Eigen::MatrixXd;

Eigen::Map<const Matrix> CovarianceOf(const Gaussian& gaussian) {
  return {gaussian.covariance.data(), std::ssize(gaussian.mean), std::ssize(gaussian.mean)};
}

// The E step of a mixture without a spatial prior.
Image ShareOut(const Image& values, const Image& weight,
               const std::vector<WhitenedGaussian>& components) {
  const ClassKernels kernels = SelectClassKernels();
  const int count = static_cast<int>(components.size());
  Image costs(values.extent(), count);
  Image shares(values.extent(), count);
  ForEachRow(costs.extent(), count * values.channels(), [&](int row) {
    for (int k = 0; k < count; ++k)
      kernels.mixture({&components[k], 1}, values, row, costs.Row(row, k));
    kernels.update_shares(costs, weight, 0, {}, row, shares);
  });
  return shares;
}

// Of a density with the identity as its scale matrix.
double LogNormalizer(double bands, double freedom) {
  if (freedom == 0) return bands / 2 * std::log(2 * std::numbers::pi);
  int sign = 0;
  return bands / 2 * std::log(freedom * std::numbers::pi) + lgamma_r(freedom / 2, &sign) -
         lgamma_r((freedom + bands) / 2, &sign);
}

struct MainAxis {
  Eigen::VectorXd step;  // One standard deviation along it, in the bands' units.
  double scatter = 0;    // The weight times the variance along it, in deviations.
};

// By power iteration from the widest band's column: a rough axis splits a cluster well enough.
MainAxis FindMainAxis(const Gaussian& cluster, const BandScale& scale) {
  const Eigen::Map<const Eigen::VectorXd> deviation(scale.deviation.data(),
                                                    std::ssize(scale.deviation));
  const Matrix spread =
      CovarianceOf(cluster).cwiseQuotient(deviation.lazyProduct(deviation.transpose()));
  Eigen::Index widest = 0;
  spread.diagonal().maxCoeff(&widest);
  Eigen::VectorXd axis = spread.col(widest);
  for (int i = 0; i < 16; ++i) axis = spread.lazyProduct(axis.normalized()).eval();
  const double variance = axis.norm();
  return {axis.normalized().cwiseProduct(deviation) * std::sqrt(variance),
          cluster.weight * variance};
}

}  // namespace

Mixture FitGaussians(const Image& values, const Image& shares, const BandScale& scale) {
  const size_t bands = values.channels();
  const auto triangle = [](size_t i) { return i * (i + 1) / 2; };
  const size_t size = triangle(bands + 1);
  std::vector<BandPolynomial> standardize(bands);
  for (size_t i = 0; i < bands; ++i) standardize[i] = Standardizer(scale, i);
  const ClassKernels kernels = SelectClassKernels();
  const std::valarray<double> sums = SumOverRows(
      values.extent(), static_cast<int>(size) * shares.channels(),
      std::valarray<double>(size * shares.channels()), [&](int row, std::valarray<double>& sum) {
        kernels.add_moments(values, shares, standardize, row, &sum[0]);
      });

  Mixture fitted(shares.channels());
  for (size_t k = 0; k < fitted.size(); ++k) {
    const double* moments = &sums[k * size];
    const auto average = [&](size_t i, size_t j) {
      return moments[0] > 0 ? moments[triangle(i) + j] / moments[0] : 0;
    };
    Gaussian& gaussian =
        fitted[k] = {moments[0], std::vector<double>(bands), std::vector<double>(bands * bands)};
    for (size_t i = 0; i < bands; ++i) {
      gaussian.mean[i] = standardize[i].centre + average(i + 1, 0) / standardize[i].scale;
      for (size_t j = 0; j <= i; ++j) {
        const double covariance = average(i + 1, j + 1) - average(i + 1, 0) * average(j + 1, 0);
        gaussian.covariance[i * bands + j] = gaussian.covariance[j * bands + i] =
            (i == j ? std::max(0.0, covariance) : covariance) / standardize[i].scale /
            standardize[j].scale;
      }
    }
  }
  return fitted;
}

void Regularize(Gaussian& gaussian, const BandScale& scale, double floor) {
  const size_t bands = gaussian.mean.size();
  // As if there were a few more samples, spread over a tenth of each band's deviation.
  const double added = floor + 0.01 * static_cast<double>(bands + 1) /
                                   (gaussian.weight + static_cast<double>(bands + 1));
  for (size_t i = 0; i < bands; ++i) {
    // Far from the bands' centre, single-precision moments need more to stay positive definite.
    const double offset = gaussian.mean[i] - scale.mean[i];
    double& variance = gaussian.covariance[i * bands + i];
    variance += added * scale.deviation[i] * scale.deviation[i] +
                1e-6 * static_cast<double>(bands) * (offset * offset + variance);
  }
}

double LogDeterminant(const Gaussian& gaussian) {
  return 2 * Eigen::LLT<Matrix>(CovarianceOf(gaussian)).matrixLLT().diagonal().array().log().sum();
}

std::optional<std::vector<WhitenedGaussian>> Whiten(const Mixture& mixture,
                                                    double degrees_of_freedom) {
  double total = 0;
  for (const Gaussian& gaussian : mixture) total += gaussian.weight;
  std::vector<WhitenedGaussian> whitened;
  for (const Gaussian& gaussian : mixture) {
    const Eigen::Index bands = std::ssize(gaussian.mean);
    const Eigen::LLT<Matrix> factor(CovarianceOf(gaussian));
    if (factor.info() != Eigen::Success) return std::nullopt;
    const Matrix inverse = factor.matrixL().solve(Matrix::Identity(bands, bands));
    WhitenedGaussian& next = whitened.emplace_back();
    next.mean.assign(gaussian.mean.begin(), gaussian.mean.end());
    next.degrees_of_freedom = static_cast<float>(degrees_of_freedom);
    double constant = LogNormalizer(static_cast<double>(bands), degrees_of_freedom) -
                      std::log(gaussian.weight / total);
    for (Eigen::Index i = 0; i < bands; ++i) {
      constant -= std::log(inverse(i, i));
      for (Eigen::Index j = 0; j <= i; ++j)
        next.whitening.push_back(static_cast<float>(inverse(i, j)));
    }
    next.constant = static_cast<float>(constant);
  }
  return whitened;
}

Image NearestMeans(const Image& values, const Image& weight, const Mixture& clusters,
                   const BandScale& scale) {
  constexpr double kSharpness =
      1000;  // So narrow a Gaussian gives each value wholly to the nearest.
  std::vector<WhitenedGaussian> spheres(clusters.size());
  for (size_t k = 0; k < clusters.size(); ++k) {
    spheres[k].mean.assign(clusters[k].mean.begin(), clusters[k].mean.end());
    spheres[k].diagonal = true;
    for (const double deviation : scale.deviation)
      spheres[k].whitening.push_back(static_cast<float>(kSharpness / deviation));
  }
  return ShareOut(values, weight, spheres);
}

Mixture Cluster(const Samples& samples, int count, const BandScale& scale) {
  Mixture clusters = FitGaussians(samples.values, samples.weight, scale);
  while (std::ssize(clusters) < count) {
    std::vector<MainAxis> axes;
    for (const Gaussian& cluster : clusters) axes.push_back(FindMainAxis(cluster, scale));
    const size_t splits = std::min(count - clusters.size(), 1 + clusters.size() / 4);
    for (size_t split = 0; split < splits; ++split) {
      const auto widest = std::ranges::max_element(axes, {}, &MainAxis::scatter);
      Gaussian& parent = clusters[widest - axes.begin()];
      Gaussian child = parent;
      for (Eigen::Index i = 0; i < widest->step.size(); ++i) {
        parent.mean[i] -= widest->step[i];
        child.mean[i] += widest->step[i];
      }
      widest->scatter = -1;
      clusters.push_back(std::move(child));
    }
    for (int round = 0; round < (std::ssize(clusters) < count ? 1 : 4); ++round) {
      clusters = FitGaussians(samples.values,
                              NearestMeans(samples.values, samples.weight, clusters, scale), scale);
    }
  }
  return clusters;
}

Mixture RefineMixture(const Samples& samples, Mixture start, int iterations, const BandScale& scale,
                      double floor) {
  for (int iteration = 0;; ++iteration) {
    const double heaviest = std::ranges::max(start, {}, &Gaussian::weight).weight;
    std::erase_if(
        start, [heaviest](const Gaussian& gaussian) { return gaussian.weight < 1e-4 * heaviest; });
    for (Gaussian& gaussian : start) Regularize(gaussian, scale, floor);
    if (iteration == iterations) return start;
    start = FitGaussians(samples.values,
                         ShareOut(samples.values, samples.weight, Whiten(start).value()), scale);
  }
}

}  // namespace gibbs::labeling

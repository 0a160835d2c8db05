#pragma once

#include <optional>
#include <vector>

#include "engine/labeling/class_kernels.h"
#include "engine/labeling/samples.h"

namespace gibbs::labeling {

struct Gaussian {
  double weight = 1;
  std::vector<double> mean;
  std::vector<double> covariance;  // Row by row.
};

using Mixture = std::vector<Gaussian>;

// The term that turns a band into z = (y - mean) / deviation.
inline BandPolynomial Standardizer(const BandScale& scale, size_t band) {
  return {static_cast<float>(scale.mean[band]), static_cast<float>(1 / scale.deviation[band])};
}

// The weighted moments of the values, one Gaussian for each channel of `shares`. Its weight is the
// sum of its shares.
Mixture FitGaussians(const Image& values, const Image& shares, const BandScale& scale);

// Adds `floor` times each band's variance to the covariance, and more while the samples are few.
void Regularize(Gaussian& gaussian, const BandScale& scale, double floor);

double LogDeterminant(const Gaussian& gaussian);

// Nothing if a covariance is not positive definite. Weights are taken relative to their sum. With
// degrees of freedom, the components are Student's, and their covariances are scale matrices.
std::optional<std::vector<WhitenedGaussian>> Whiten(const Mixture& mixture,
                                                    double degrees_of_freedom = 0);

// k-means on bands divided by their deviations. It starts from one cluster and keeps splitting the
// widest along its main axis (Orchard and Bouman 1991), so it needs no random choice. Where the
// samples have fewer distinct values than clusters, some clusters have no weight.
Mixture Cluster(const Samples& samples, int count, const BandScale& scale);

// Shares each value out between the means by nearness, in the same units.
Image NearestMeans(const Image& values, const Image& weight, const Mixture& clusters,
                   const BandScale& scale);

// Runs `iterations` of EM from `start`. The result is regularised, and has no empty component.
Mixture RefineMixture(const Samples& samples, Mixture start, int iterations, const BandScale& scale,
                      double floor);

}  // namespace gibbs::labeling

// Part of the public API.
namespace gibbs {
using labeling::Gaussian;
using labeling::Mixture;
}  // namespace gibbs

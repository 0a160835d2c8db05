#pragma once

#include <random>

#include "engine/mrf/model.h"

namespace gibbs {

// Seeded random numbers.
class Dice {
 public:
  explicit Dice(int seed) : engine_(seed) {}

  // Both ends included.
  int Between(int least, int greatest) {
    return std::uniform_int_distribution(least, greatest)(engine_);
  }
  double Uniform() { return std::uniform_real_distribution()(engine_); }
  double Normal() { return std::normal_distribution()(engine_); }
  int Count(double mean) { return std::poisson_distribution(mean)(engine_); }
  // With mean 1.
  double Speckle(double looks) { return std::gamma_distribution(looks, 1 / looks)(engine_); }

 private:
  std::mt19937 engine_;
};

// Planes whose values are `value(row, x, channel)`.
template <class T, class Value>
Planes<T> Fill(Extent extent, int channels, Value value) {
  Planes<T> planes(extent, channels);
  for (int row = 0; row < extent.rows(); ++row) {
    for (int x = 0; x < extent.width; ++x) {
      for (int channel = 0; channel < channels; ++channel)
        planes.Row(row, channel)[x] = static_cast<T>(value(row, x, channel));
    }
  }
  return planes;
}

// Gaussian noise of deviation 1.
inline Image WhiteNoise(Extent extent, int channels, int seed) {
  Dice dice(seed);
  return Fill<float>(extent, channels, [&](auto... /*place*/) { return dice.Normal(); });
}

// Ground truth with labels from 1: the cells around random points, about 24 pixels across.
Labeling Regions(Extent extent, int classes, int seed);

// `step` times the label in every channel, plus Gaussian noise.
Image NoisyRegions(const Labeling& truth, int channels, double step, double sigma, int seed);

// The share of pixels with equal labels.
double Agreement(const Labeling& a, const Labeling& b);

double RootMeanSquare(const Image& a, const Image& b);

}  // namespace gibbs

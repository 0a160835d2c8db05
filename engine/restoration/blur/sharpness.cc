#include "engine/restoration/blur/sharpness.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "engine/core/quantile.h"
#include "engine/core/random.h"

namespace gibbs::restoration {
namespace {

constexpr int kReach = 8;
constexpr int kSamples = 12'000;

// `measure(at)` at the same random places for any image of this size, where `at(dx, dy)` is the
// brightness up to kReach away.
template <class Measure>
std::vector<float> Sample(const Image& image, Measure measure) {
  const int across = image.width() - 2 * kReach;
  const int down = image.rows() - 2 * kReach;
  std::vector<float> values(std::min(across, down) > 0 ? kSamples : 0);
  const RandomStream random(0);
  for (int index = 0; index < std::ssize(values); ++index) {
    const int x = kReach + static_cast<int>(random.Bits(index) % across);
    const int y = kReach + static_cast<int>(int64_t{index} * down / kSamples);
    values[index] = measure([&](int dx, int dy) {
      float sum = 0;
      for (int channel = 0; channel < image.channels(); ++channel)
        sum += image.Row(y + dy, channel)[x + dx];
      return sum / static_cast<float>(image.channels());
    });
  }
  return values;
}

}  // namespace

double EdgeSteepness(const Image& image, double sigma) {
  constexpr double kStrong = 0.995;
  constexpr double kNoiseAtStrong = 4;  // Of a difference, in sigmas.
  double least = 1;
  for (const Point step : {Point{1, 0}, {0, 1}, {1, 1}, {1, -1}}) {
    const auto rise = [&](int steps) {
      std::vector<float> sizes = Sample(
          image, [&](auto at) { return std::abs(at(steps * step.x, steps * step.y) - at(0, 0)); });
      return std::sqrt(std::max(
          0.0, std::pow(Quantile(sizes, kStrong), 2) - std::pow(kNoiseAtStrong * sigma, 2)));
    };
    const bool diagonal = step.x * step.y != 0;
    const double whole = diagonal ? 1.2 * rise(3 * kReach / 4) : rise(kReach);
    if (whole > 0) least = std::min(least, rise(1) / whole);
  }
  return least;
}

double GradientDensity(const Image& image) {
  // Sobel's differences, which leave out most of the noise.
  const std::vector<float> sizes = Sample(image, [](auto at) {
    const float falling = at(1, 1) - at(-1, -1);
    const float rising = at(1, -1) - at(-1, 1);
    return std::hypot(2 * (at(1, 0) - at(-1, 0)) + falling + rising,
                      2 * (at(0, 1) - at(0, -1)) + falling - rising);
  });
  double sum = 0;
  double squares = 0;
  for (const double size : sizes) {
    sum += size;
    squares += size * size;
  }
  return squares > 0 ? sum / std::sqrt(squares * static_cast<double>(sizes.size())) : 0;
}

}  // namespace gibbs::restoration

#include "tests/support/scenes.h"

#include <array>
#include <cmath>

namespace gibbs {

Labeling Regions(Extent extent, int classes, int seed) {
  Dice dice(seed);
  std::vector<std::array<int, 3>> centres(
      std::max<int64_t>(classes, extent.pixels() / (extent.depth > 1 ? 2000 : 576)));
  for (auto& centre : centres) {
    centre = {dice.Between(0, extent.width - 1), dice.Between(0, extent.height - 1),
              dice.Between(0, extent.depth - 1)};
  }
  return Fill<Label>(extent, 1, [&](int row, int x, int /*channel*/) {
    const auto nearest = std::ranges::min_element(centres, {}, [&](const auto& centre) {
      const std::array<int, 3> apart = {x - centre[0], row % extent.height - centre[1],
                                        row / extent.height - centre[2]};
      return apart[0] * apart[0] + apart[1] * apart[1] + apart[2] * apart[2];
    });
    return 1 + (nearest - centres.begin()) % classes;
  });
}

Image NoisyRegions(const Labeling& truth, int channels, double step, double sigma, int seed) {
  Dice dice(seed);
  return Fill<float>(truth.extent(), channels, [&](int row, int x, int /*channel*/) {
    return step * truth.Row(row)[x] + sigma * dice.Normal();
  });
}

double Agreement(const Labeling& a, const Labeling& b) {
  double equal = 0;
  for (int row = 0; row < a.rows(); ++row) {
    for (int x = 0; x < a.width(); ++x) equal += a.Row(row)[x] == b.Row(row)[x] ? 1 : 0;
  }
  return equal / static_cast<double>(a.extent().pixels());
}

double RootMeanSquare(const Image& a, const Image& b) {
  double sum = 0;
  for (int row = 0; row < a.rows(); ++row) {
    for (int channel = 0; channel < a.channels(); ++channel) {
      for (int x = 0; x < a.width(); ++x)
        sum += std::pow(a.Row(row, channel)[x] - b.Row(row, channel)[x], 2);
    }
  }
  return std::sqrt(sum / static_cast<double>(a.extent().pixels() * a.channels()));
}

}  // namespace gibbs

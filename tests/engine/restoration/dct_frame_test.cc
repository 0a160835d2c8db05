#include "engine/restoration/blocks/dct_frame.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "tests/support/scenes.h"
#include "tests/support/variants.h"

namespace gibbs::restoration {
namespace {

int Reflect(int at, int size) {
  while (at < 0 || at >= size) at = at < 0 ? -1 - at : 2 * size - 1 - at;
  return at;
}

// Calls `use(y, x, value)` over one basis function of the 8 x 8 block at (left, top).
template <class Use>
void OverBasis(int frequency, int top, int left, Use use) {
  const auto cosine = [](int k, int at) {
    return std::cos(std::numbers::pi * k * (2 * at + 1) / 16) / std::sqrt(k == 0 ? 8 : 4);
  };
  for (int at = 0; at < 64; ++at)
    use(top + at / 8, left + at % 8, cosine(frequency / 8, at / 8) * cosine(frequency % 8, at % 8));
}

// Block by block, from the definition. Returns the energy.
double PlainReweight(const Image& image, const Image& pilot, double lambda, Image& result) {
  const auto inside = [&](int y, int x) {
    return y == Reflect(y, image.rows()) && x == Reflect(x, image.width());
  };
  double energy = 0;
  for (int top = -7; top < image.rows(); ++top) {
    for (int left = -7; left < image.width(); ++left) {
      for (int frequency = 0; frequency < 64; ++frequency) {
        double own = 0;
        double guide = 0;
        OverBasis(frequency, top, left, [&](int y, int x, double basis) {
          own += basis * image.Row(Reflect(y, image.rows()))[Reflect(x, image.width())];
          guide += basis * pilot.Row(Reflect(y, image.rows()))[Reflect(x, image.width())];
        });
        const double gain = frequency == 0 ? 1 : guide * guide / (guide * guide + lambda);
        if (inside(top + 3, left + 3)) energy += (1 - gain) * own * own / 2 / 64;
        OverBasis(frequency, top, left, [&](int y, int x, double basis) {
          if (inside(y, x)) result.Row(y)[x] += static_cast<float>(gain * own * basis / 64);
        });
      }
    }
  }
  return energy;
}

TEST(DctFrame, ReweightsAsItsDefinitionSays) {
  // The last two span several tiles.
  for (const Extent extent : {Extent{1, 1}, {17, 9}, {275, 2}, {3, 139}}) {
    const Image image = NoisyRegions(Regions(extent, 2, 1), 1, 5, 1, 2);
    const Image pilot = NoisyRegions(Regions(extent, 2, 1), 1, 5, 0.3, 3);
    Image expected(extent, 1);
    const double energy = PlainReweight(image, pilot, 0.7, expected);
    OnEachInstructionSet([&] {
      Image result;
      EXPECT_NEAR(ReweightInFrame(image, pilot, 0.7F, {}, result).end.energy(), energy,
                  1e-4 * energy + 1e-6);
      EXPECT_LT(RootMeanSquare(result, expected), 1e-4);
    });
  }
}

TEST(DctFrame, AZeroThresholdKeepsTheImageAndAHugeOneItsMeans) {
  const Labeling flat = Regions({37, 150}, 1, 1);
  const Image image = NoisyRegions(flat, 1, 5, 1, 2);
  OnEachInstructionSet([&] {
    for (const int size : {8, 16}) {
      EXPECT_LT(RootMeanSquare(ThresholdInFrame(image, size, 0, {3, 1}), image), 1e-5);
      EXPECT_LT(
          RootMeanSquare(ThresholdInFrame(image, size, 1e9, {}), NoisyRegions(flat, 1, 5, 0, 2)),
          1.0 / size);
    }
  });
}

}  // namespace
}  // namespace gibbs::restoration

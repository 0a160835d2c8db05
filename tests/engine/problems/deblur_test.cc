#include "engine/problems/deblur.h"

#include <gmock/gmock.h>

#include "engine/core/arithmetic.h"
#include "engine/restoration/blur/kernel_shapes.h"
#include "engine/restoration/priors.h"
#include "tests/support/scenes.h"
#include "tests/support/variants.h"

namespace gibbs {
namespace {

// A crop of a larger scene under a lopsided kernel of even size, so that real pixels lie beyond the
// border.
class DeblurTest : public testing::Test {
 protected:
  static constexpr Extent kSize{90, 70};
  static constexpr int kMargin = 5;

  static Image Kernel() {
    return Fill<float>({8, 5}, 1,
                       [](int y, int x, int /*channel*/) { return y == 0 || x == 7 ? 3 : 0; });
  }

  Image Sharp(int channels) const {
    return Fill<float>(kSize, channels, [&](int y, int x, int channel) {
      return scene_.Row(y + kMargin)[x + kMargin] * (50 - 15 * channel);
    });
  }

  Image Blurred(int channels) const {
    const Image kernel = Kernel();
    Dice dice(1);
    return Fill<float>(kSize, channels, [&](int y, int x, int channel) {
      double sum = 0;
      for (int dy = 0; dy < 5; ++dy) {
        for (int dx = 0; dx < 8; ++dx)
          sum += kernel.Row(dy)[dx] * scene_.Row(y + kMargin + 2 - dy)[x + kMargin + 4 - dx];
      }
      return sum / 36 * (50 - 15 * channel) + dice.Normal();
    });
  }

  static absl::StatusOr<RestorationResult> Restore(const Image& blurred, Image kernel = Kernel(),
                                                   const RestorationOptions& options = {}) {
    RunControl control;
    return Deblur(blurred, {std::move(kernel)}, options, control);
  }

  const Labeling scene_ = Regions({kSize.width + 2 * kMargin, kSize.height + 2 * kMargin}, 4, 1);
};

TEST_F(DeblurTest, RecoversTheSceneUpToItsBorder) {
  for (const int channels : {1, 3}) {
    const double before = RootMeanSquare(Blurred(channels), Sharp(channels));
    OnEachInstructionSet([&] {
      EXPECT_LT(RootMeanSquare(Restore(Blurred(channels)).value().image, Sharp(channels)),
                before / 3);
    });
  }
  EXPECT_TRUE(SameOnAnyThreads([&] { return Restore(Blurred(3)).value().image; }));
}

TEST_F(DeblurTest, EveryPriorSharpens) {
  const double before = RootMeanSquare(Blurred(1), Sharp(1));
  for (int prior = 1; prior <= std::ssize(restoration::AllPriors()); ++prior) {
    const RestorationOptions options{.prior = static_cast<Prior>(prior), .effort = Effort::kFast};
    EXPECT_LT(RootMeanSquare(Restore(Blurred(1), Kernel(), options).value().image, Sharp(1)),
              0.7 * before)
        << restoration::AllPriors()[prior - 1].name;
  }
}

TEST_F(DeblurTest, ALargerLambdaFitsTheDataLess) {
  const auto misfit = [&](double lambda) {
    return Restore(Blurred(1), Kernel(), {.lambda = lambda})
        .value()
        .summary.measurement.data_energy;
  };
  EXPECT_GT(misfit(4), 2 * misfit(0.4));
}

TEST_F(DeblurTest, FlatAndTinyImagesStayAsTheyAre) {
  for (const Extent extent : {Extent{1, 1}, {30, 2}}) {
    for (const double level : {0.0, 80.0}) {
      const Image flat = NoisyRegions(Regions(extent, 1, 1), 3, level, 0, 1);
      EXPECT_LT(RootMeanSquare(Restore(flat).value().image, flat), 1e-2);
    }
  }
  EXPECT_THAT(Restore(Blurred(1), Image({3, 3}, 1)).status().ToString(),
              testing::HasSubstr("kernel: its entries add up to 0"));
}

TEST(KernelShapes, HaveTheirStatedSizes) {
  const auto moment = [](const Image& kernel, auto term) {
    const int radius = kernel.width() / 2;
    const Image terms = Fill<float>(kernel.extent(), 1, [&](int y, int x, int /*channel*/) {
      return term(x - radius, y - radius);
    });
    return Dot(kernel, terms) /
           Dot(kernel, Fill<float>(kernel.extent(), 1, [](auto... /*place*/) { return 1; }));
  };
  const auto across = [](int x, int /*y*/) { return x * x; };
  EXPECT_NEAR(moment(GaussianKernel(3).value(), across), 9, 0.2);
  EXPECT_NEAR(moment(DiscKernel(6).value(), across), 9, 0.2);
  EXPECT_NEAR(moment(MotionKernel(11, 0).value(), across), 10, 0.2);
  EXPECT_NEAR(moment(MotionKernel(20, 45).value(), [](int x, int y) { return x * y; }), -400.0 / 24,
              0.7);
}

}  // namespace
}  // namespace gibbs

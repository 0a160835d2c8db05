// Jobs in overlapping tiles against the same jobs solved whole.
#include <gmock/gmock.h>

#include <cmath>

#include "engine/core/arithmetic.h"
#include "engine/problems/deblur.h"
#include "engine/problems/denoise.h"
#include "engine/problems/flow.h"
#include "engine/problems/label.h"
#include "engine/problems/superres.h"
#include "tests/support/scenes.h"

namespace gibbs {
namespace {

constexpr double kAsSmallAsPossible = 1;  // As tile_bytes.

float Texture(double x, double y) {
  return static_cast<float>(128 + 40 * std::sin(0.21 * x + 3 * std::sin(0.05 * y)) +
                            40 * std::sin(0.17 * y + 2 * std::sin(0.07 * x)));
}

// Counts the stages that begin, and checks that each ends no higher.
class StageWatcher {
 public:
  RunControl& control() { return control_; }
  int stages() const { return stages_; }

 private:
  int stages_ = 0;
  double start_ = 0;
  RunControl control_{{.observer = [this](const Progress& progress, const auto& /*preview*/) {
    if (std::exchange(stages_, progress.stage_index) != progress.stage_index)
      start_ = progress.measurement.energy();
    if (progress.fraction == 1) {
      EXPECT_LE(progress.measurement.energy(), start_) << progress.stage;
    }
  }}};
};

TEST(OverlappingTiles, CoverEachPixelOnceWithinTheirLimit) {
  for (const Extent whole : {Extent{1000, 77}, {5, 3000}, {90, 70, 50}}) {
    const OverlappingTiles tiles(whole, {4, 4, 4}, 5000,
                                 [](Extent size) { return static_cast<double>(size.pixels()); });
    const Image numbers = Fill<float>(whole, 2, [](int row, int x, int c) { return row + x + c; });
    Image joined;
    int64_t kept = 0;
    for (const OverlappingTiles::Tile& tile : tiles.All()) {
      EXPECT_LE(tile.solved.size.pixels(), tiles.largest().pixels());
      kept += tile.kept.size.pixels();
      Paste(Crop(numbers, tile.solved), tile, whole, joined);
    }
    EXPECT_LE(tiles.largest().pixels(), 5000);
    EXPECT_EQ(kept, whole.pixels());
    EXPECT_EQ(RootMeanSquare(joined, numbers), 0);
  }
}

TEST(Tiles, LeaveNoSeamInADenoisedImageOrVolume) {
  for (const Extent extent : {Extent{280, 270}, {70, 66, 8}}) {
    const Image noisy = NoisyRegions(Regions(extent, 3, 1), 1, 60, 10, 2);
    DenoiseOptions options{{.prior = Prior::kHuber}};
    RunControl control;
    const DenoiseResult whole = Denoise(noisy, {}, options, control).value();
    options.restoration.tile_bytes = kAsSmallAsPossible;
    StageWatcher watcher;
    DenoiseResult tiled = Denoise(noisy, {}, options, watcher.control()).value();
    EXPECT_EQ(watcher.stages(), 1);
    EXPECT_EQ(tiled.lambda, whole.lambda);
    EXPECT_GT(tiled.summary.measurement.energy(), 1.2 * whole.summary.measurement.energy());
    BlendInto(whole.image, kSubtract, tiled.image);
    EXPECT_LT(LargestMagnitude(tiled.image).value(), 1);
  }
}

TEST(Tiles, LeaveNoSeamInADeblurredOrEnlargedImage) {
  const auto frame = [](double shift) {
    Dice dice(1);
    return Fill<float>({400, 60}, 1, [&](int y, int x, int /*channel*/) {
      return Texture(x + shift, y) + 2 * dice.Normal();
    });
  };
  std::vector<Image> frames;
  for (const double shift : {0.0, 0.5}) frames.push_back(frame(shift));
  const KernelGrid kernel{GaussianKernel(1.2, false).value()};
  std::vector<Image> results;
  for (const double bytes : {kTileBytes, kAsSmallAsPossible}) {
    RunControl control;
    results.push_back(Deblur(frames[0], kernel, {.tile_bytes = bytes}, control).value().image);
    results.push_back(
        Superresolve(frames, {}, {{.tile_bytes = bytes}, {2}}, control).value().image);
  }
  for (const int job : {0, 1}) {
    EXPECT_GT(RootMeanSquare(results[job], results[2 + job]), 0);
    EXPECT_LT(RootMeanSquare(results[job], results[2 + job]), 0.6) << job;
  }
}

TEST(Tiles, FollowAMotionAcrossTheirBorders) {
  const auto picture = [](double u, double v) {
    return Fill<float>({300, 220}, 1,
                       [=](int y, int x, int /*c*/) { return Texture(x - u, y - v); });
  };
  StageWatcher watcher;
  const FlowResult result = ComputeFlow(picture(0, 0), picture(7.25, -3.5),
                                        {.tile_bytes = kAsSmallAsPossible}, watcher.control())
                                .value();
  // Near the top and the right, the texture leaves the picture.
  for (int y = 30; y < 220; ++y) {
    for (int x = 0; x < 270; ++x)
      ASSERT_LT(std::hypot(result.flow.Row(y, 0)[x] - 7.25, result.flow.Row(y, 1)[x] + 3.5), 0.25);
  }
}

TEST(Tiles, ShareOneModelOfTheClasses) {
  const Labeling truth = Regions({400, 300}, 3, 1);
  for (const bool trained : {false, true}) {
    LabelInput input{.bands = NoisyRegions(truth, 2, 30, 15, 2)};
    // The first tile has nothing to label.
    input.mask =
        Fill<Label>(truth.extent(), 1, [](int y, int x, int) { return x > 200 || y > 220; });
    LabelOptions options{.solver = {.confidence = true}, .tile_bytes = kAsSmallAsPossible};
    if (trained) {
      input.training = Fill<Label>(truth.extent(), 1,
                                   [&](int y, int x, int) { return y % 9 ? 0 : truth.Row(y)[x]; });
    } else {
      options.classes = 3;
    }
    const Labeling expected = Fill<Label>(truth.extent(), 1, [&](int y, int x, int /*channel*/) {
      return input.mask.Row(y)[x] * truth.Row(y)[x];
    });
    StageWatcher watcher;
    const LabelResult tiled = LabelPixels(std::move(input), options, watcher.control()).value();
    EXPECT_GT(Agreement(tiled.labels, expected), 0.985);
    EXPECT_EQ(std::reduce(tiled.sizes.begin(), tiled.sizes.end()), 400 * 300 - 201 * 221);
    EXPECT_EQ(tiled.confidence.extent(), truth.extent());

    RunControl control;
    const LabelResult whole =
        LabelPixels({.bands = NoisyRegions(truth, 2, 30, 15, 2), .mask = tiled.labels.Clone()},
                    {.model = tiled.model}, control)
            .value();
    EXPECT_GT(Agreement(tiled.labels, whole.labels), 0.999);
  }
}

}  // namespace
}  // namespace gibbs

// What every restoration job promises: checked inputs, traces that descend, and true geometry.
#include <gmock/gmock.h>

#include <map>

#include "engine/problems/deblur.h"
#include "engine/problems/dejpeg.h"
#include "engine/problems/denoise.h"
#include "engine/problems/inverse.h"
#include "engine/problems/mri.h"
#include "engine/problems/superres.h"
#include "engine/problems/tomography.h"
#include "engine/restoration/priors.h"
#include "engine/variational/operators/blur.h"
#include "engine/variational/operators/fourier.h"
#include "tests/support/scenes.h"
#include "tests/support/variants.h"

namespace gibbs {
namespace {

using testing::HasSubstr;
using Job = std::function<Image(RunControl&)>;

Image Scene(int channels, double sigma = 8, Extent extent = {40, 32}) {
  return NoisyRegions(Regions(extent, 3, 1), channels, 60, sigma, 2);
}

template <class Result>
std::string MessageOf(const absl::StatusOr<Result>& result) {
  return std::string(result.status().message());
}

void ExpectDescendingStages(const Job& job) {
  std::map<int, std::vector<Progress>> stages;
  double done = 0;
  RunControl watched({.observer = [&](const Progress& progress, auto /*preview*/) {
    stages[progress.stage_index].push_back(progress);
    EXPECT_GE(progress.job_fraction, std::exchange(done, progress.job_fraction));
  }});
  RunControl unwatched;
  EXPECT_TRUE(SameBytes(job(watched), job(unwatched)));
  EXPECT_NEAR(done, 1, 1e-9);
  for (const auto& [index, points] : stages) {
    EXPECT_EQ(points.front().fraction, 0) << "stage " << index;
    EXPECT_EQ(points.back().fraction, 1) << "stage " << index;
    EXPECT_LE(points.back().measurement.energy(), points.front().measurement.energy())
        << "stage " << index;
  }
}

JpegContent SmallJpeg() {
  JpegContent content{.extent = {24, 16}, .luma_and_chroma = true};
  Dice dice(1);
  for (int component = 0; component < 3; ++component) {
    QuantizedBlocks& blocks = content.components.emplace_back().blocks;
    blocks.levels = Fill<int16_t>({3, 2}, kBlockSize, [&](int /*y*/, int /*x*/, int at) {
      return at < 3 ? dice.Between(-2, 2) : 0;
    });
    blocks.steps.fill(30);
  }
  return content;
}

TEST(RestorationTraces, DescendForEveryPriorAndNoise) {
  const auto denoise = [](const DenoiseOptions& options) {
    ExpectDescendingStages(
        [&](RunControl& control) { return Denoise(Scene(3), {}, options, control).value().image; });
  };
  for (int prior = 1; prior <= std::ssize(restoration::AllPriors()); ++prior) {
    SCOPED_TRACE(restoration::AllPriors()[prior - 1].name);
    denoise({{.prior = static_cast<Prior>(prior), .effort = Effort::kFast}});
  }
  for (const Noise noise : {Noise::kImpulse, Noise::kPoisson, Noise::kSpeckle})
    denoise({{}, {noise}});
  denoise({{.prior = Prior::kHuber, .solver = RestorationSolver::kFista, .l_curve_points = 3}});
  denoise({{.solver = RestorationSolver::kMeanField}});
  denoise({{.solver = RestorationSolver::kLabels, .levels = 12}});
  denoise({{.lambda = 0}});
}

TEST(RestorationTraces, DescendInEveryJob) {
  for (const Prior prior : {Prior::kDct, Prior::kTv}) {
    const RestorationOptions options{.prior = prior, .effort = Effort::kFast};
    const Labeling missing =
        Fill<Label>({40, 32}, 1, [](int y, int x, int /*channel*/) { return (x + y) % 9 < 2; });
    const Labeling sampled = Fill<Label>({40, 32}, 1, [](int y, int /*x*/, int /*channel*/) {
      return y % 3 == 0 || y < 4 || y > 28;
    });
    const std::vector<Job> jobs = {
        [&](RunControl& control) {
          return Denoise(Scene(3), missing, {options}, control).value().image;
        },
        [&](RunControl& control) {
          return Deblur(Scene(3, 2), {GaussianKernel(1).value()}, options, control).value().image;
        },
        [&](RunControl& control) {
          Image blurred = variational::BoxMean(Scene(1, 0, {96, 90}), 3);
          Transform(blurred, [](float value) { return std::min(255.0F, 1.5F * value); });
          return Deblur(blurred, {}, options, control).value().image;
        },
        [&](RunControl& control) { return Dejpeg(SmallJpeg(), {options}, control).value().image; },
        [&](RunControl& control) {
          std::vector<Image> frames;
          frames.push_back(Scene(1, 2));
          return Superresolve(frames, {}, {options, {.scale = 2}}, control).value().image;
        },
        [&](RunControl& control) {
          return ReconstructMri((*variational::Fourier({40, 32}))(Scene(2, 2)), sampled, {options},
                                control)
              .value()
              .image;
        }};
    for (int index = 0; const Job& job : jobs) {
      SCOPED_TRACE(testing::Message()
                   << "job " << index++ << ", prior " << static_cast<int>(prior));
      ExpectDescendingStages(job);
    }
  }
}

TEST(RestorationInputs, AreChecked) {
  RunControl control;
  EXPECT_THAT(MessageOf(Denoise({}, {}, {}, control)), HasSubstr("image: it is empty"));
  EXPECT_THAT(MessageOf(Denoise(Scene(3), Labeling({4, 4}, 1), {}, control)),
              HasSubstr("mask: it is 4 x 4"));
  EXPECT_THAT(MessageOf(Denoise(Scene(3), Labeling({40, 32}, 2), {}, control)),
              HasSubstr("mask: it has 2 channels"));
  EXPECT_THAT(MessageOf(Denoise(Scene(1), {}, {{.spacing = {.z = 0}}}, control)),
              HasSubstr("spacing"));
  EXPECT_THAT(MessageOf(Deblur(Scene(1), {DiscKernel(1).value()}, {}, control, Scene(1))),
              HasSubstr("known: its weights"));
  EXPECT_THAT(MessageOf(Deblur(Scene(1), {Scene(2)}, {}, control)),
              HasSubstr("kernel: it has 2 channels"));
  EXPECT_THAT(MessageOf(ReconstructMri(Scene(2), Labeling({4, 4}, 1), {}, control)),
              HasSubstr("mask: it is 4 x 4"));
  EXPECT_THAT(
      MessageOf(ReconstructSlice(Scene(1, 1, {2, 4, 2}), {.angles = {0, 90}, .size = 4}, control)),
      HasSubstr("a volume"));
  std::vector<Image> frames;
  frames.push_back(Scene(1));
  frames.push_back(Scene(1, 8, {8, 8}));
  EXPECT_THAT(MessageOf(Superresolve(frames, {}, {}, control)),
              HasSubstr("frames[1]: it is 8 x 8"));
  frames[1] = Scene(2);
  EXPECT_THAT(MessageOf(Superresolve(frames, {}, {}, control)),
              HasSubstr("frames[1]: it has 2 channels"));
  EXPECT_THAT(MessageOf(Dejpeg(Scene(2), {}, control)), HasSubstr("image: it has 2 channels"));
  EXPECT_THAT(MessageOf(Deblur(Scene(1), {.gamma = 0.5}, {}, control)), HasSubstr("gamma: 0.5"));
  JpegContent content = SmallJpeg();
  content.extent.width = 25;
  EXPECT_THAT(MessageOf(Dejpeg(content, {}, control)), HasSubstr("do not cover"));
}

TEST(RestorationInputs, MayBeInvalidInOneChannel) {
  const auto spoilt = [](int y, int x, int channel) {
    return channel == 1 && x / 4 == 3 && y / 4 == 2;
  };
  const auto level = [](int /*y*/, int /*x*/, int channel) { return 50 + 70 * channel; };
  const Image flat = Fill<float>({30, 24}, 3, level);
  std::vector<Image> images;
  std::vector<Image> known;
  images.push_back(Fill<float>({30, 24}, 3, [&](int y, int x, int channel) {
    return level(y, x, channel) + (spoilt(y, x, channel) ? 0.2 : 0);
  }));
  known.push_back(Fill<float>({30, 24}, 3, std::not_fn(spoilt)));
  const RestorationOptions options{.sigma = 0.05};
  RunControl control;
  EXPECT_LT(
      RootMeanSquare(
          Denoise(images[0], Fill<Label>({30, 24}, 3, spoilt), {options}, control).value().image,
          flat),
      0.004);
  EXPECT_LT(RootMeanSquare(Deblur(images[0], {DiscKernel(1).value()},
                                  {.prior = Prior::kTv, .sigma = 0.05}, control, known[0])
                               .value()
                               .image,
                           flat),
            0.004);
  const Image seen = Superresolve(images, known, {options}, control).value().seen;
  EXPECT_TRUE(SameBytes(seen, known[0]));
}

TEST(RestorationSpacing, ThickSlicesAreLessAlike) {
  // Each slice is flat, and differs from the next by less than the noise that is assumed.
  const Image steps = Fill<float>(
      {16, 16, 8}, 1, [](int row, int /*x*/, int /*channel*/) { return row / 16 % 2 * 10; });
  RunControl control;
  const auto change = [&](const Image& image, RestorationOptions options, double z) {
    options.spacing.z = z;
    return RootMeanSquare(Denoise(image, {}, {options}, control).value().image, image);
  };
  // Each inner slice moves by 2 lambda / z, and each outer one by half of that.
  EXPECT_NEAR(change(steps, {.prior = Prior::kTv, .sigma = 3, .lambda = 2, .tolerance = 1e-6}, 5),
              0.8 * std::sqrt(6.5 / 8), 0.01);
  EXPECT_NEAR(
      change(
          steps,
          {.prior = Prior::kTv, .solver = RestorationSolver::kLabels, .lambda = 2, .levels = 101},
          5),
      0.72, 0.03);

  const Image volume = Scene(1, 10, {24, 24, 4});
  const Image apart =
      Denoise(volume, {}, {{.sigma = 10, .spacing = {.z = 8}}}, control).value().image;
  const auto first_slice = [](const Image& image) {
    return Fill<float>({24, 24}, 1, [&](int y, int x, int /*channel*/) { return image.Row(y)[x]; });
  };
  EXPECT_LT(
      RootMeanSquare(first_slice(apart), Denoise(first_slice(volume), {},
                                                 {{.prior = Prior::kDct, .sigma = 10}}, control)
                                             .value()
                                             .image),
      1e-3);
  EXPECT_EQ(GaussianKernel(2, true, {.y = 2, .z = 7}).value().extent(), (Extent{15, 9, 3}));
}

class WrongAdjoint final : public variational::LinearOperator {
 public:
  explicit WrongAdjoint(Space space) : LinearOperator(space, space) {}
  void Apply(const Image& from, Blend blend, Image& to) override { BlendInto(from, blend, to); }
  void ApplyAdjoint(const Image& from, Blend blend, Image& to) override {
    BlendInto(from, {2 * blend.factor, blend.keep}, to);
  }
  double NormSquared() override { return 2; }
};

TEST(SolveInverse, RestoresAtAnyGainAndRefusesAWrongOperator) {
  RunControl control;
  const Image truth = Scene(1, 0, {44, 36});
  for (const float gain : {1.0F, 300.0F}) {
    const variational::Operator blur = variational::Blur(
        Fill<float>({5, 1}, 1, [=](auto... /*place*/) { return gain / 5; }), {{40, 36}});
    Image observed = (*blur)(truth);
    BlendInto(WhiteNoise(observed.extent(), 1, 1), {gain, 1}, observed);
    for (const Prior prior : {Prior::kTv, Prior::kDct})
      EXPECT_LT(RootMeanSquare(
                    SolveInverse(*blur, observed, {.prior = prior}, control).value().image, truth),
                4);
    EXPECT_THAT(MessageOf(SolveInverse(*blur, truth, {}, control)), HasSubstr("observed: it is"));
  }
  WrongAdjoint wrong(Space::Of(truth));
  EXPECT_THAT(MessageOf(SolveInverse(wrong, truth, {}, control)), HasSubstr("not the transpose"));
}

}  // namespace
}  // namespace gibbs

#include "engine/problems/label.h"

#include <gmock/gmock.h>

#include <cmath>
#include <numbers>
#include <numeric>

#include "tests/support/plain_mrf.h"
#include "tests/support/variants.h"

namespace gibbs {
namespace {

using testing::HasSubstr;

absl::StatusOr<LabelResult> Classify(LabelInput input, const LabelOptions& options) {
  RunControl control;
  return LabelPixels(std::move(input), options, control);
}

Labeling EveryFifthPixel(const Labeling& truth) {
  return Fill<Label>(truth.extent(), 1, [&](int row, int x, int /*channel*/) {
    return row % 5 == 0 && x % 5 == 0 ? truth.Row(row)[x] : 0;
  });
}

class LabelTest : public testing::Test {
 protected:
  Image Noisy(int bands, double sigma) const { return NoisyRegions(truth_, bands, 10, sigma, 2); }
  const Labeling truth_ = Regions({121, 97}, 3, 1);
};

TEST_F(LabelTest, EmFindsTheClassesOnEveryInstructionSet) {
  OnEachInstructionSet([&] {
    const LabelResult result =
        Classify({Noisy(1, 7)}, {.classes = 3, .likelihood = Likelihood::kGaussian}).value();
    EXPECT_GT(Agreement(Classify({Noisy(1, 7)}, {.classes = 3}).value().labels, truth_), 0.95);
    EXPECT_GT(Agreement(result.labels, truth_), 0.95);
    for (const ClassParameters& found : result.model.classes) {
      EXPECT_NEAR(found.components[0].mean[0], 10 * found.label, 0.6);
      EXPECT_NEAR(found.components[0].covariance[0], 49, 7);
    }
  });
  EXPECT_LT(
      Agreement(Classify({Noisy(1, 7)}, {.classes = 3, .prior = LabelPrior::kNone}).value().labels,
                truth_),
      0.75);
}

TEST_F(LabelTest, GivesTheSameBytesOnAnyThreads) {
  EXPECT_TRUE(SameOnAnyThreads([&] {
    return Classify({Noisy(3, 12)}, {.classes = 3, .solver = {.confidence = true}})
        .value()
        .confidence;
  }));
}

TEST_F(LabelTest, LearnsFromTilesOfALargeImageOrVolume) {
  for (const Extent extent : {Extent{420, 330}, Extent{52, 52, 52}}) {
    const Labeling truth = Regions(extent, 3, 1);
    const LabelOptions options{.classes = 3,
                               .topology = extent.depth > 1 ? Topology::kVolume6 : Topology::kGrid8,
                               .solver = {.effort = Effort::kFast}};
    EXPECT_GT(
        Agreement(Classify({NoisyRegions(truth, 1, 10, 5, 2)}, options).value().labels, truth),
        0.95);
  }
}

TEST_F(LabelTest, EveryLikelihoodTrainsAndItsModelRepeatsTheResult) {
  for (const Likelihood likelihood : {Likelihood::kGaussian, Likelihood::kFusion, Likelihood::kCrf,
                                      Likelihood::kStudent, Likelihood::kEnsemble}) {
    SCOPED_TRACE(static_cast<int>(likelihood));
    const LabelResult trained =
        Classify({.bands = Noisy(2, 8), .training = EveryFifthPixel(truth_)},
                 {.likelihood = likelihood})
            .value();
    EXPECT_GT(Agreement(trained.labels, truth_), 0.94);
    EXPECT_TRUE(SameBytes(Classify({Noisy(2, 8)}, {.model = trained.model}).value().labels,
                          trained.labels));
  }
}

TEST_F(LabelTest, FullCovarianceSeparatesClassesOfEqualMean) {
  const Labeling truth = Regions({80, 80}, 2, 1);
  Image bands = NoisyRegions(truth, 2, 0, 1, 2);
  for (int row = 0; row < 80; ++row) {
    for (int x = 0; x < 80; ++x)
      bands.Row(row, 1)[x] =
          0.4F * bands.Row(row, 1)[x] + (truth.Row(row)[x] == 1 ? 1.0F : -1.0F) * bands.Row(row)[x];
  }
  EXPECT_GT(Agreement(Classify({.bands = std::move(bands), .training = EveryFifthPixel(truth)},
                               {.likelihood = Likelihood::kGaussian})
                          .value()
                          .labels,
                      truth),
            0.97);
}

TEST_F(LabelTest, SarEstimatesLooksAndIntensities) {
  Dice dice(1);
  const auto speckled = [&](int row, int x, int /*band*/) {
    return std::sqrt(std::pow(4, truth_.Row(row)[x]) * dice.Speckle(3));
  };
  const LabelResult result = Classify({Fill<float>(truth_.extent(), 1, speckled)},
                                      {.classes = 3, .likelihood = Likelihood::kSar})
                                 .value();
  EXPECT_GT(Agreement(result.labels, truth_), 0.96);
  EXPECT_NEAR(result.model.looks, 3, 0.3);
  EXPECT_NEAR(result.model.classes[2].intensities[0], 64, 3);
}

TEST_F(LabelTest, FusionTrustsTheBandThatTellsClassesApart) {
  Image bands = Noisy(2, 3);
  Dice dice(4);
  for (int row = 0; row < bands.rows(); ++row)
    std::generate_n(bands.Row(row, 1), bands.width(), [&] { return dice.Normal(); });
  const LabelResult result = Classify({.bands = std::move(bands), .training = truth_.Clone()},
                                      {.likelihood = Likelihood::kFusion})
                                 .value();
  for (const ClassParameters& found : result.model.classes)
    EXPECT_GT(found.potentials[0].reliability, 10 * found.potentials[1].reliability);
}

TEST(LabelCosts, FollowTheirFormulas) {
  const auto energy = [](Likelihood likelihood, const ClassParameters& only) {
    const auto pixel = [](int /*row*/, int /*x*/, int band) { return band == 0 ? 3 : 5; };
    const LabelOptions options{
        .model =
            ClassModel{
                .likelihood = likelihood, .classes = {only}, .looks = 2.5, .degrees_of_freedom = 4},
        .prior = LabelPrior::kNone};
    return Classify({Fill<float>({1, 1}, 2, pixel)}, options).value().summary.measurement.energy();
  };
  OnEachInstructionSet([&] {
    // (2, 3) against [[2, 1], [1, 2]]: determinant 3, quadratic form 14 / 3.
    EXPECT_NEAR(
        energy(Likelihood::kGaussian, {.label = 1, .components = {{1, {1, 2}, {2, 1, 1, 2}}}}),
        7.0 / 3 + std::log(2 * std::numbers::pi * std::numbers::sqrt3), 1e-5);
    EXPECT_NEAR(
        energy(Likelihood::kStudent, {.label = 1, .components = {{1, {1, 2}, {2, 1, 1, 2}}}}),
        3 * std::log(1 + 14.0 / 12) + std::log(2 * std::numbers::pi * std::numbers::sqrt3), 1e-5);
    EXPECT_NEAR(energy(Likelihood::kSar, {.label = 1, .intensities = {4, 10}}),
                2.5 * (9.0 / 4 + 25.0 / 10 + std::log(40)), 1e-5);
    EXPECT_NEAR(
        energy(Likelihood::kFusion,
               {.label = 1, .potentials = {{{0, 2, 6}, {9, 1, 5}, 3}, {{0, 1}, {0, 7}, 1}}}),
        (3 * 2.0 + 7) / 4, 1e-5);
  });
}

TEST(LabelCosts, ProportionsMoveTheThreshold) {
  // Unit Gaussians at 0 and 2 with odds e : 1 meet at 1.5.
  const ClassModel model{.classes = {{.label = 4, .components = {{1, {0}, {1}}}},
                                     {.label = 9, .components = {{1, {2}, {1}}}}}};
  const Image ramp =
      Fill<float>({2, 1}, 1, [](int /*row*/, int x, int /*band*/) { return 1.49 + 0.02 * x; });
  const LabelResult result =
      Classify({ramp.Clone()},
               {.model = model, .proportions = {std::numbers::e, 1}, .prior = LabelPrior::kNone})
          .value();
  EXPECT_EQ(result.labels.Row(0)[0], 4);
  EXPECT_EQ(result.labels.Row(0)[1], 9);
}

TEST_F(LabelTest, ForbiddenClassesNeverTouch) {
  const auto touches = [&](double cost) {
    const LabelMatrix matrix = MakeMatrix(
        3, [cost](int a, int b) { return std::abs(a - b) == 2 ? cost : std::abs(a - b); });
    const Labeling labels =
        Classify({Noisy(1, 3)}, {.classes = 3, .adjacency = matrix}).value().labels;
    EXPECT_GT(Agreement(labels, truth_), 0.95);
    int count = 0;
    for (int row = 1; row < labels.rows(); ++row) {
      for (int x = 1; x < labels.width(); ++x) {
        for (const int other : {labels.Row(row)[x - 1], labels.Row(row - 1)[x]})
          count += std::abs(labels.Row(row)[x] - other) == 2 ? 1 : 0;
      }
    }
    return count;
  };
  EXPECT_GT(touches(1), 50);
  EXPECT_EQ(touches(kForbidden), 0);
}

TEST(LabelPriors, ContrastKeepsAThinLineThatPottsLoses) {
  const Labeling truth =
      Fill<Label>({40, 40}, 1, [](int /*row*/, int x, int /*band*/) { return x == 20 ? 2 : 1; });
  const ClassModel model{.classes = {{.label = 1, .components = {{1, {10}, {10}}}},
                                     {.label = 2, .components = {{1, {20}, {10}}}}}};
  const auto agreement = [&](LabelPrior prior) {
    return Agreement(Classify({NoisyRegions(truth, 1, 10, 0.5, 1)},
                              {.model = model, .prior = prior, .weight = 8})
                         .value()
                         .labels,
                     truth);
  };
  EXPECT_EQ(agreement(LabelPrior::kPotts), 39.0 / 40);
  EXPECT_EQ(agreement(LabelPrior::kContrast), 1);
}

TEST_F(LabelTest, LeavesOutMaskedAndMissingPixels) {
  Image bands = Noisy(2, 4);
  bands.Row(50, 1)[60] = NAN;
  EXPECT_THAT(Classify({bands.Clone()}, {.classes = 3}).status().ToString(),
              HasSubstr("pixel (60, 50) is NaN"));
  std::fill_n(bands.Row(0), bands.width(), 1e25F);
  Labeling mask = Fill<Label>(truth_.extent(), 1,
                              [](int row, int /*x*/, int /*band*/) { return row > 0 ? 1 : 0; });
  const LabelResult result =
      Classify({std::move(bands), std::move(mask)}, {.classes = 3, .no_data = NAN}).value();
  EXPECT_EQ(result.labels.Row(0)[7], 0);
  EXPECT_EQ(result.labels.Row(50)[60], 0);
  EXPECT_EQ(result.sizes[0] + result.sizes[1] + result.sizes[2], 121 * 96 - 1);
  EXPECT_GT(Agreement(result.labels, truth_), 0.97);
}

TEST_F(LabelTest, LCurveTradesDataForSmoothness) {
  const LabelResult result = Classify({Noisy(1, 7)}, {.classes = 3, .l_curve_points = 7}).value();
  ASSERT_EQ(result.l_curve.size(), 7);
  EXPECT_TRUE(std::ranges::is_sorted(result.l_curve, {}, &LCurvePoint::data_energy));
  EXPECT_TRUE(std::ranges::is_sorted(result.l_curve, std::greater(), &LCurvePoint::prior_energy));
  EXPECT_EQ(result.model.weight, CornerWeight(result.l_curve));
  EXPECT_GT(Agreement(result.labels, truth_), 0.9);
}

TEST(LabelDiscovery, FindsASmallClassInSkewedNoise) {
  const Labeling truth = Fill<Label>({160, 160}, 1, [](int y, int x, int /*band*/) {
    return std::hypot(x - 50, y - 70) < 22 ? 2 : 1;
  });
  Dice dice(1);
  const auto log_ratio = [&](int y, int x, int /*band*/) {
    return std::abs(std::log(dice.Speckle(3) / dice.Speckle(3)) + (truth.Row(y)[x] == 2 ? 1.5 : 0));
  };
  EXPECT_GT(
      Agreement(
          Classify({Fill<float>(truth.extent(), 1, log_ratio)}, {.classes = 2}).value().labels,
          truth),
      0.99);
}

TEST(LabelDiscovery, DividesOutAGainOnlyWhereThereIsOne) {
  const Labeling truth = Regions({240, 200}, 3, 1);
  const auto gain = [](int y, int x) {
    return std::exp(0.3 * (x - 120) / 120 - 0.3 * std::pow((y - 100) / 100.0, 2) + 0.1);
  };
  const Image even = NoisyRegions(truth, 1, 10, 1.5, 2);
  const Image shaded = Fill<float>(truth.extent(), 1, [&](int y, int x, int /*band*/) {
    return gain(y, x) * (even.Row(y)[x] + 10);
  });
  const LabelResult result = Classify({shaded.Clone()}, {.classes = 3}).value();
  EXPECT_GT(Agreement(result.labels, truth), 0.99);
  ASSERT_FALSE(result.gain.empty());
  EXPECT_LT(RootMeanSquare(result.gain,
                           Fill<float>(truth.extent(), 1,
                                       [&](int y, int x, int /*band*/) { return gain(y, x); })),
            0.02);
  EXPECT_TRUE(
      SameBytes(Classify({shaded.Clone()}, {.model = result.model}).value().labels, result.labels));
  EXPECT_LT(
      Agreement(Classify({shaded.Clone()}, {.classes = 3, .gain_degree = 0}).value().labels, truth),
      0.9);
  EXPECT_TRUE(Classify({even.Clone()}, {.classes = 3}).value().gain.empty());
  // Classes that brighten from left to right are no gain.
  const Labeling steps =
      Fill<Label>({120, 60}, 1, [](int /*y*/, int x, int /*band*/) { return 1 + x / 40; });
  EXPECT_GT(
      Agreement(Classify({NoisyRegions(steps, 1, 10, 8, 1)}, {.classes = 3}).value().labels, steps),
      0.97);
}

TEST(LabelTraining, IsCalibratedAndTheSameOnAnyThreads) {
  // Each region has its own offset, so that some are wrong as a whole.
  const Labeling regions = Regions({300, 240}, 120, 1);
  const Labeling truth = Fill<Label>(
      regions.extent(), 1, [&](int y, int x, int /*band*/) { return 1 + regions.Row(y)[x] % 3; });
  const Image offsets = WhiteNoise({121, 1}, 2, 2);
  Dice dice(3);
  const Image bands = Fill<float>(truth.extent(), 2, [&](int y, int x, int band) {
    return truth.Row(y)[x] + 0.6 * offsets.Row(0, band)[regions.Row(y)[x]] + 0.5 * dice.Normal();
  });
  const auto classify = [&] {
    Labeling training = Fill<Label>(truth.extent(), 1, [&](int y, int x, int /*band*/) {
      return x % 36 < 4 && y % 36 < 4 ? truth.Row(y)[x] : 0;
    });
    return Classify({.bands = bands.Clone(),
                     .training = std::move(training),
                     .reference = truth.Clone()},
                    {.solver = {.confidence = true}})
        .value();
  };
  const LabelResult result = classify();
  double confidence = 0;
  for (int row = 0; row < truth.rows(); ++row)
    confidence +=
        std::reduce(result.confidence.Row(row), result.confidence.Row(row) + truth.width());
  EXPECT_GT(result.accuracy->overall, 0.65);
  EXPECT_LT(result.accuracy->overall, 0.92);
  EXPECT_NEAR(confidence / static_cast<double>(truth.extent().pixels()), result.accuracy->overall,
              0.08);
  EXPECT_TRUE(SameOnAnyThreads([&] { return classify().confidence; }));
}

TEST(LabelTraining, OneExampleOfEachClassWillDo) {
  const Labeling truth = Regions({60, 40}, 2, 1);
  Labeling training(truth.extent(), 1);
  for (const Label label : {1, 2}) {
    for (int row = 2; std::ranges::count(TrainingLabels(training), label) == 0; ++row)
      training.Row(row)[row] = truth.Row(row)[row] == label ? label : training.Row(row)[row];
  }
  EXPECT_GT(
      Agreement(
          Classify({.bands = NoisyRegions(truth, 2, 10, 1, 1), .training = std::move(training)}, {})
              .value()
              .labels,
          truth),
      0.9);
}

TEST(LabelCosts, ATreeFollowsItsThresholdsAndABrokenOneIsRefused) {
  // z <= -1: class 3. Else z <= 1: class 2. Else class 1.
  ClassModel model{.likelihood = Likelihood::kEnsemble,
                   .classes = {{.label = 1, .examples = 1},
                               {.label = 2, .examples = 1},
                               {.label = 3, .examples = 1}},
                   .scale = {{50}, {10}},
                   .voters = {{{{{0, 0, -1, -1, -1}, {6.0F / 7, -6.0F / 7}, {2, 1, 0}, {4, 4, 4}}},
                               std::vector<double>(9)}}};
  const auto classify = [&] {
    return Classify(
        {Fill<float>({100, 1}, 1, [](int /*y*/, int x, int /*band*/) { return x + 0.5; })},
        {.model = model, .prior = LabelPrior::kNone});
  };
  OnEachInstructionSet(
      [&] { EXPECT_THAT(classify().value().sizes, testing::ElementsAre(40, 20, 40)); });
  EXPECT_EQ(classify().value().labels.Row(0)[0], 3);
  model.voters[0].trees[0].classes[1] = 3;
  EXPECT_THAT(classify().status().ToString(), HasSubstr("model.voters.trees.classes"));
  model.voters[0].trees[0].nodes.pop_back();
  EXPECT_THAT(classify().status().ToString(), HasSubstr("a leaf is missing"));
}

TEST(LabelScores, ACoarseBoundarySnapsToTheImagesEdge) {
  const Labeling truth = Fill<Label>({120, 100}, 1, [](int y, int x, int /*band*/) {
    return std::abs(x - 60) < 30 && std::abs(y - 50) < 30 ? 2 : 1;
  });
  const auto logit = [](int y, int x, int /*band*/) {
    return (30 - std::max(std::abs(x - 64), std::abs(y - 46))) / 4.0;
  };
  const auto agreement = [&](Image scores, bool logits, std::optional<LabelPrior> prior) {
    const LabelResult result =
        Classify({.bands = NoisyRegions(truth, 3, 10, 1, 1), .scores = std::move(scores)},
                 {.prior = prior})
            .value();
    EXPECT_EQ(result.logits, logits);
    return Agreement(result.labels, truth);
  };
  EXPECT_LT(agreement(Fill<float>(truth.extent(), 1, logit), true, LabelPrior::kNone), 0.95);
  EXPECT_GT(agreement(Fill<float>(truth.extent(), 1, logit), true, {}), 0.99);
  const auto percent = [&](int y, int x, int k) {
    return 100 / (1 + std::exp((k == 0 ? 1 : -1) * logit(y, x, 0)));
  };
  EXPECT_GT(agreement(Fill<float>(truth.extent(), 2, percent), false, {}), 0.99);
}

TEST_F(LabelTest, AHotPixelTakesNoClass) {
  for (const float hot : {1e4F, -1e12F}) {
    Image bands = Noisy(1, 4);
    bands.Row(40)[40] = hot;
    EXPECT_GT(Agreement(Classify({bands.Clone()}, {.classes = 3}).value().labels, truth_), 0.98);
    EXPECT_GT(
        Agreement(Classify({.bands = std::move(bands), .training = EveryFifthPixel(truth_)}, {})
                      .value()
                      .labels,
                  truth_),
        0.98);
  }
}

TEST(LabelPriors, DistantSlicesAreLooselyCoupled) {
  // The middle slice alone has the second class.
  const Labeling truth = Fill<Label>(
      {20, 20, 5}, 1, [](int row, int /*x*/, int /*band*/) { return row / 20 == 2 ? 2 : 1; });
  const ClassModel model{.classes = {{.label = 1, .components = {{1, {10}, {50}}}},
                                     {.label = 2, .components = {{1, {20}, {50}}}}}};
  const auto agreement = [&](double slices_apart) {
    const LabelOptions options{.model = model,
                               .weight = 1,
                               .topology = Topology::kVolume6,
                               .spacing = {.z = slices_apart}};
    return Agreement(Classify({NoisyRegions(truth, 1, 10, 3, 1)}, options).value().labels, truth);
  };
  EXPECT_EQ(agreement(1), 0.8);
  EXPECT_EQ(agreement(5), 1);
}

TEST_F(LabelTest, EveryStageDescends) {
  const auto expect = [&](bool trained, const LabelOptions& options) {
    ExpectDescendingStages([&](RunControl& control) {
      LabelInput input{.bands = Noisy(2, 7),
                       .training = trained ? EveryFifthPixel(truth_) : Labeling()};
      EXPECT_TRUE(LabelPixels(std::move(input), options, control).ok());
    });
  };
  expect(false, {.classes = 3, .solver = {.confidence = true}});
  expect(false, {.classes = 3, .prior = LabelPrior::kNone});
  expect(false, {.classes = 2, .l_curve_points = 3});
  expect(true, {});
  expect(true, {.likelihood = Likelihood::kCrf});
}

TEST_F(LabelTest, ChecksItsInputs) {
  const auto error = [](LabelInput input) {
    return Classify(std::move(input), {.classes = 2}).status().ToString();
  };
  EXPECT_THAT(error({}), HasSubstr("bands: it is empty"));
  EXPECT_THAT(error({Noisy(1, 1), Labeling({3, 3}, 1)}), HasSubstr("mask: it is 3 x 3"));
  EXPECT_THAT(error({.bands = Noisy(1, 1), .initial = Labeling(truth_.extent(), 2)}),
              HasSubstr("initial: it has 2 channels"));
  EXPECT_THAT(error({Image({4, 4, 4}, 1)}), HasSubstr("a volume has 6"));
}

TEST(LabelEdgeCases, FlatAndTinyImagesTakeOneClass) {
  for (const Likelihood likelihood :
       {Likelihood::kAuto, Likelihood::kGaussian, Likelihood::kSar, Likelihood::kFusion}) {
    for (const Extent extent : {Extent{1, 1}, {1, 7}, {20, 20}}) {
      const Labeling ones = Regions(extent, 1, 1);
      const LabelResult result =
          Classify({NoisyRegions(ones, 2, 5, 0, 1)}, {.classes = 3, .likelihood = likelihood})
              .value();
      EXPECT_EQ(std::ranges::max(result.sizes), extent.pixels());
      EXPECT_TRUE(std::isfinite(result.summary.measurement.energy()));
    }
  }
}

}  // namespace
}  // namespace gibbs

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "engine/core/arithmetic.h"
#include "engine/problems/deblur.h"
#include "engine/problems/denoise.h"
#include "engine/restoration/blur/kernel_shapes.h"
#include "engine/restoration/priors.h"
#include "engine/variational/operators/blur.h"
#include "tests/support/scenes.h"
#include "tests/support/variants.h"

namespace gibbs::restoration {
namespace {

using enum RestorationSolver;

Image Noisy(int channels = 2, Extent extent = {30, 24}) {
  return NoisyRegions(Regions(extent, 3, 1), channels, 50, 10, 2);
}

DenoiseResult Clean(const Image& noisy, const RestorationOptions& options,
                    Noise noise = Noise::kGaussian) {
  RunControl control;
  return Denoise(noisy, {}, {options, {noise}}, control).value();
}

// `solve(options)` reaches one energy with each of the solvers.
template <class Solve>
void ExpectOneOptimum(RestorationOptions options, const std::vector<RestorationSolver>& solvers,
                      Solve solve) {
  options.tolerance = 1e-6;
  options.max_iterations = 1500;
  std::optional<double> first;
  for (const RestorationSolver solver : solvers) {
    options.solver = solver;
    const double energy = solve(options).summary.measurement.energy();
    EXPECT_NEAR(energy / first.value_or(energy), 1, 2e-3)
        << TraitsOf(*options.prior).name << ", solver " << static_cast<int>(solver);
    first = first.value_or(energy);
  }
}

TEST(Restore, ConvexSolversReachOneOptimum) {
  const auto denoise = [](const RestorationOptions& options) { return Clean(Noisy(), options); };
  const auto deblur = [](const RestorationOptions& options) {
    RunControl control;
    return Deblur(Noisy(1), {GaussianKernel(0.8).value()}, options, control).value();
  };
  // With TV, the first is the fused solver, which shares no code with the others.
  for (const Prior prior : {Prior::kTv, Prior::kAnisotropicTv, Prior::kTgv}) {
    ExpectOneOptimum({.prior = prior, .lambda = 9}, {kPrimalDual, kAdmm, kFista}, denoise);
    ExpectOneOptimum({.prior = prior, .lambda = 3}, {kPrimalDual, kAdmm, kFista}, deblur);
  }
  for (const Prior prior :
       {Prior::kTikhonov, Prior::kHuber, Prior::kSmoothL1, Prior::kCharbonnier}) {
    ExpectOneOptimum({.prior = prior}, {kPrimalDual, kAdmm, kFista, kArtur, kLegend}, denoise);
    ExpectOneOptimum({.prior = prior}, {kPrimalDual, kAdmm, kFista, kArtur, kLegend}, deblur);
  }
  for (const bool synthesis : {false, true})
    ExpectOneOptimum({.prior = Prior::kHaar, .synthesis = synthesis, .reweightings = 0},
                     {kPrimalDual, kAdmm, kFista}, denoise);
  for (const Noise noise : {Noise::kImpulse, Noise::kPoisson, Noise::kSpeckle}) {
    ExpectOneOptimum(
        {.prior = Prior::kHuber}, {kPrimalDual, kAdmm, kArtur},
        [&](const RestorationOptions& options) {
          return Clean(NoisyRegions(Regions({30, 24}, 3, 1), 1, 80, 10, 2), options, noise);
        });
  }
}

TEST(Restore, ReportsTheEnergyOfItsResultInTheInputsUnits) {
  const Image noisy = Noisy(1);
  const DenoiseResult result =
      Clean(noisy, {.prior = Prior::kGemanMcClure, .lambda = 400, .delta = 15, .edges = true});
  const Image& u = result.image;
  double data = 0;
  double prior = 0;
  for (int y = 0; y < u.rows(); ++y) {
    for (int x = 0; x < u.width(); ++x) {
      const double t = std::hypot(u.Row(y)[std::min(x + 1, u.width() - 1)] - u.Row(y)[x],
                                  u.Row(std::min(y + 1, u.rows() - 1))[x] - u.Row(y)[x]) /
                       15;
      data += std::pow(u.Row(y)[x] - noisy.Row(y)[x], 2) / 2;
      prior += 400 * t * t / (1 + t * t);
      EXPECT_NEAR(result.edges.Row(y)[x], std::pow(1 + t * t, -2), 1e-4);
    }
  }
  EXPECT_NEAR(result.summary.measurement.data_energy / data, 1, 1e-4);
  EXPECT_NEAR(result.summary.measurement.prior_energy / prior, 1, 1e-4);
}

TEST(Restore, HalfQuadraticStepsNeverRaiseTheEnergy) {
  for (const RestorationSolver solver : {kArtur, kLegend}) {
    std::vector<double> energies;
    RunControl control({.observer = [&](const Progress& progress, auto /*preview*/) {
      if (progress.stage != "start") energies.push_back(progress.measurement.energy());
    }});
    ASSERT_TRUE(
        Denoise(Noisy(), {}, {{.prior = Prior::kHebertLeahy, .solver = solver}}, control).ok());
    ASSERT_GE(energies.size(), 3);
    for (size_t at = 1; at < energies.size(); ++at)
      EXPECT_LE(energies[at], energies[at - 1] * (1 + 1e-6));
  }
}

// On one row, dynamic programming over the breaks gives the weak string's and l0's exact optimum.
TEST(Restore, GraduatedSolversComeNearTheOptimalBreaks) {
  Dice dice(1);
  const Image line = Fill<float>({90, 1}, 1, [&](int /*y*/, int x, int /*channel*/) {
    return 60 * (x / 15 % 2) + 5 * dice.Normal();
  });
  std::vector<double> best = {-600};
  for (int end = 1; end <= 90; ++end) {
    best.push_back(std::numeric_limits<double>::max());
    double sum = 0;
    double squares = 0;
    for (int begin = end - 1; begin >= 0; --begin) {
      sum += line.Row(0)[begin];
      squares += std::pow(line.Row(0)[begin], 2);
      best[end] =
          std::min(best[end], best[begin] + 600 + (squares - sum * sum / (end - begin)) / 2);
    }
  }
  const auto energy = [&](const RestorationOptions& options) {
    return Clean(line, options).summary.measurement.energy();
  };
  EXPECT_NEAR(energy({.prior = Prior::kL0, .lambda = 600}) / best.back(), 1, 0.02);
  // A string may bend, so it costs no more than flat pieces do.
  for (const RestorationSolver solver : {kGnc, kMeanField})
    EXPECT_LT(
        energy({.prior = Prior::kTruncatedQuadratic, .solver = solver, .lambda = 600, .delta = 12}),
        best.back());
}

TEST(Restore, LabelsApproachTheContinuousOptimum) {
  const auto solve = [](RestorationOptions options) {
    options.prior = Prior::kAnisotropicTv;
    options.lambda = 9;
    return Clean(Noisy(1), options).summary.measurement;
  };
  const Measurement labels = solve({.solver = kLabels, .levels = 200});
  const double ratio = labels.energy() / solve({.tolerance = 1e-6}).energy();
  EXPECT_THAT(ratio, testing::AllOf(testing::Ge(0.99999), testing::Le(1.01)));
  EXPECT_LE(labels.lower_bound.value(), labels.energy());
}

TEST(Restore, EveryPriorCleansAndStaysFiniteOnFlatImages) {
  const Image clean = NoisyRegions(Regions({30, 24}, 3, 1), 3, 50, 0, 2);
  for (int index = 1; index <= std::ssize(AllPriors()); ++index) {
    const RestorationOptions options{.prior = static_cast<Prior>(index), .effort = Effort::kFast};
    SCOPED_TRACE(TraitsOf(*options.prior).name);
    // The noise is 10. Only a quadratic prior must blur the edges to remove it.
    EXPECT_LT(RootMeanSquare(Clean(Noisy(3), options).image, clean),
              options.prior == Prior::kTikhonov ? 8.5 : 6);
    for (const Noise noise :
         {Noise::kGaussian, Noise::kImpulse, Noise::kPoisson, Noise::kSpeckle}) {
      for (const double level : {0.0, 255.0}) {
        const Image flat = NoisyRegions(Regions({9, index % 2 == 0 ? 1 : 9}, 1, 1), 1, level, 0, 1);
        const DenoiseResult result = Clean(flat, options, noise);
        EXPECT_LT(RootMeanSquare(result.image, flat), 0.1);
        EXPECT_TRUE(std::isfinite(result.summary.measurement.energy()));
      }
    }
  }
}

TEST(Restore, DefaultsScaleWithTheDataAndIgnoreThreads) {
  const Image noisy = Noisy(3, {150, 120});
  for (const Prior prior : {Prior::kTgv, Prior::kLp, Prior::kPca}) {
    const RestorationOptions options{.prior = prior, .max_iterations = 4};
    Image large = noisy.Clone();
    Scale(large, 0x1p40);
    Image result = Clean(large, options).image;
    Scale(result, 0x1p-40);
    EXPECT_LT(RootMeanSquare(result, Clean(noisy, options).image), 1e-2);
    EXPECT_TRUE(SameOnAnyThreads([&] { return Clean(noisy, options).image; }));
  }
}

TEST(Restore, TheLCurveTradesDataForPrior) {
  const DenoiseResult result = Clean(Noisy(), {.prior = Prior::kHuber, .l_curve_points = 7});
  ASSERT_EQ(result.l_curve.size(), 7);
  for (size_t at = 1; at < 7; ++at) {
    EXPECT_GT(result.l_curve[at].data_energy, result.l_curve[at - 1].data_energy);
    EXPECT_LT(result.l_curve[at].prior_energy, result.l_curve[at - 1].prior_energy);
  }
  EXPECT_EQ(result.lambda, CornerWeight(result.l_curve));
}

TEST(Restore, RefusesAPairingWithThoseThatFit) {
  const auto message = [](const DenoiseOptions& options) {
    return std::string(DenoiseMethod(options, false).status().message());
  };
  EXPECT_EQ(message({{.prior = Prior::kLp, .solver = kFista}}),
            "solver: the prior lp takes gnc, artur, labels, not fista");
  EXPECT_EQ(message({{.prior = Prior::kTgv, .solver = kFista}, {Noise::kPoisson}}),
            "solver: the prior tgv takes primal-dual, admm, not fista");
  EXPECT_EQ(message({{.prior = Prior::kTv, .synthesis = true}}),
            "synthesis: it does not apply to the prior tv, but to haar, daubechies, dct-l1, pca");
}

}  // namespace

}  // namespace gibbs::restoration

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/variational/penalties/fidelity.h"
#include "engine/variational/penalties/group_penalty.h"
#include "tests/support/scenes.h"
#include "tests/support/variants.h"

namespace gibbs::variational {
namespace {

using Kind = Potential::Kind;

Image Single(double value) {
  return Fill<float>({1, 1}, 1, [=](auto... /*place*/) { return value; });
}

// Of a convex function, by ternary search.
template <class Function>
double Minimizer(double low, double high, Function function) {
  for (int round = 0; round < 100; ++round) {
    const double third = (high - low) / 3;
    function(low + third) < function(high - third) ? high -= third : low += third;
  }
  return low;
}

double Phi(Kind kind, double t) {
  const std::array values = {t * t / 2,
                             t,
                             t < 1 ? t * t / 2 : t - 0.5,
                             t - std::log1p(t),
                             2 * std::sqrt(1 + t * t) - 2,
                             std::min(t * t, 1.0),
                             t * t / (1 + t * t),
                             std::log1p(t * t),
                             t / (1 + t),
                             std::sqrt(t),
                             t > 0.01 ? 1.0 : 0.0};
  return values.at(static_cast<int>(kind));
}

TEST(GroupPenalty, MatchesItsFormulaItsSlopeAndItsProximalMap) {
  OnEachInstructionSet([] {
    for (int index = 0; index <= static_cast<int>(Kind::kCount); ++index) {
      const auto kind = static_cast<Kind>(index);
      GroupPenalty penalty(
          {.potential = {kind}, .weight = 3, .delta = 2, .groups = {{.count = 2}}});
      const auto cost = [=](double length) { return 3 * Phi(kind, length / 2); };
      for (const double length : {0.0, 0.3, 1.9, 5.0, 80.0}) {
        SCOPED_TRACE(testing::Message() << "potential " << index << " at " << length);
        const Image y = Fill<float>({1, 1}, 2, [=](int /*row*/, int /*x*/, int channel) {
          return length * (channel == 0 ? 0.6 : -0.8);
        });
        EXPECT_NEAR(penalty.Value(y), cost(length), 1e-5 * (1 + cost(length)));
        if (kind != Kind::kAbsolute && kind != Kind::kCount && length > 0) {
          Image slope = y.Clone();
          for (int row = 0; row < slope.rows(); ++row) penalty.smooth()->Differentiate(slope, row);
          EXPECT_NEAR(slope.Row(0)[0] / 0.6, (cost(length + 1e-5) - cost(length - 1e-5)) / 2e-5,
                      1e-3);
        }
        for (const double step : {0.05, 1.0, 40.0}) {
          if (!Potential{kind}.convex()) break;
          Image point = y.Clone();
          penalty.Prox(step, ProxPart::kPoint, point);
          EXPECT_NEAR(
              point.Row(0, 1)[0] / -0.8,
              Minimizer(0, length,
                        [&](double s) { return std::pow(s - length, 2) / 2 + step * cost(s); }),
              1e-3);
        }
      }
    }
  });
}

double Cost(Likelihood likelihood, double y, double z) {
  const auto poisson = [z](double mean) { return mean - z + (z > 0 ? z * std::log(z / mean) : 0); };
  const double d = 0.5 * (y - z);
  const std::array values = {(y - z) * (y - z) / 2,
                             std::abs(y - z),
                             poisson(y),
                             poisson(y * y / 4),
                             4 * (d + std::exp(-d) - 1),
                             0.0};
  return values.at(static_cast<int>(likelihood));
}

TEST(Fidelity, MatchesItsFormulaAndItsProximalMap) {
  using enum Likelihood;
  OnEachInstructionSet([] {
    for (const Likelihood likelihood :
         {kGaussian, kLaplace, kPoisson, kRootPoisson, kLogGamma, kNonnegative}) {
      const bool positive =
          likelihood == kPoisson || likelihood == kRootPoisson || likelihood == kNonnegative;
      for (const double z : {0.0, 1.0, 30.0}) {
        const Fidelity fidelity({likelihood, Single(z), Single(0.5), 1, 0.5});
        EXPECT_NEAR(fidelity.Value(Single(27)), Cost(likelihood, 27, z) / 2, 1e-3);
        for (const double y : {-20.0, 0.5, 33.0}) {
          for (const double step : {0.0, 0.1, 30.0}) {
            const double expected = Minimizer(positive ? 1e-12 : -40, 40, [&](double p) {
              return (p - y) * (p - y) + step * Cost(likelihood, p, z);
            });
            Image excess = Single(y);
            fidelity.Prox(step, ProxPart::kExcess, excess);
            EXPECT_NEAR(y - excess.Row(0)[0], expected, 2e-3)
                << static_cast<int>(likelihood) << " " << z << " " << y << " " << step;
          }
        }
      }
    }
  });
}

}  // namespace

}  // namespace gibbs::variational

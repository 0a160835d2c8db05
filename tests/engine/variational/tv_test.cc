#include <gtest/gtest.h>

#include <cmath>
#include <valarray>

#include "engine/problems/denoise.h"
#include "engine/variational/solvers/tv_kernels.h"
#include "tests/support/scenes.h"
#include "tests/support/variants.h"

namespace gibbs::variational {
namespace {

// The ROF model in plain double precision, with channels last.
class PlainRof {
 public:
  using Values = std::valarray<double>;

  PlainRof(const Image& noisy, TvNorm norm, double lambda)
      : width_(noisy.width()),
        channels_(noisy.channels()),
        pixels_(noisy.extent().pixels()),
        norm_(norm),
        lambda_(lambda),
        noisy_(Flatten(noisy)) {}

  Values Flatten(const Image& image) const {
    Values values(pixels_ * channels_);
    for (size_t at = 0; at < values.size(); ++at) {
      values[at] = image.Row(static_cast<int>(at / channels_ / width_),
                             static_cast<int>(at % channels_))[at / channels_ % width_];
    }
    return values;
  }

  double Energy(const Values& u) const {
    const Values norms = Norms(Gradient(u));
    const double repeats = static_cast<double>(channels_) * (norm_ == TvNorm::kIsotropic ? 2 : 1);
    return ((u - noisy_) * (u - noisy_)).sum() / 2 + lambda_ * norms.sum() / repeats;
  }

  // By projected gradient on the dual, with momentum.
  Values Minimize() const {
    Values dual(2 * noisy_.size());
    Values ahead = dual;
    for (int step = 0; step < 1500; ++step) {
      Values next = ahead + Gradient(Primal(ahead)) / (8 * lambda_);
      next /= Norms(next).apply([](double norm) { return std::max(1.0, norm); });
      ahead = next + (next - dual) * (step / (step + 3.0));
      dual = next;
    }
    return Primal(dual);
  }

 private:
  // Calls `use(index in the gradient, from, to)` for each forward difference.
  template <class Use>
  void ForEachDifference(Use use) const {
    for (size_t at = 0; at < noisy_.size(); ++at) {
      if (at / channels_ % width_ + 1 < width_) use(2 * at, at, at + channels_);
      if (at + width_ * channels_ < noisy_.size()) use(2 * at + 1, at, at + width_ * channels_);
    }
  }

  Values Gradient(const Values& u) const {
    Values gradient(2 * u.size());
    ForEachDifference(
        [&](size_t index, size_t from, size_t to) { gradient[index] = u[to] - u[from]; });
    return gradient;
  }

  Values Primal(const Values& dual) const {
    Values u = noisy_;
    ForEachDifference([&](size_t index, size_t from, size_t to) {
      u[from] += lambda_ * dual[index];
      u[to] -= lambda_ * dual[index];
    });
    return u;
  }

  // For each entry of a gradient, the norm of the group that it belongs to.
  Values Norms(const Values& field) const {
    const auto group = [&](size_t index) {
      return index / (2 * channels_) * 2 + (norm_ == TvNorm::kIsotropic ? 0 : index % 2);
    };
    Values squares(2 * pixels_);
    Values norms(field.size());
    for (size_t index = 0; index < field.size(); ++index)
      squares[group(index)] += field[index] * field[index];
    for (size_t index = 0; index < field.size(); ++index)
      norms[index] = std::sqrt(squares[group(index)]);
    return norms;
  }

  size_t width_;
  size_t channels_;
  size_t pixels_;
  TvNorm norm_;
  double lambda_;
  Values noisy_;
};

RestorationResult Solve(const Image& noisy, const RestorationOptions& options) {
  RunControl control;
  return Denoise(noisy, {}, {options}, control).value();
}

void ExpectOptimal(Extent extent, int channels, TvNorm norm) {
  SCOPED_TRACE(testing::Message() << extent.width << " x " << extent.height << " x " << channels);
  const Image noisy = NoisyRegions(Regions(extent, 2, 1), channels, 50, 10, 2);
  const PlainRof plain(noisy, norm, 9);
  const double optimum = plain.Energy(plain.Minimize());
  OnEachInstructionSet([&] {
    for (const double tolerance : {1e-1, 1e-5}) {
      const RestorationResult result =
          Solve(noisy, {.prior = norm == TvNorm::kIsotropic ? Prior::kTv : Prior::kAnisotropicTv,
                        .lambda = 9,
                        .tolerance = tolerance});
      const Measurement& found = result.summary.measurement;
      const double energy = plain.Energy(plain.Flatten(result.image));
      EXPECT_NE(result.summary.stop_reason, StopReason::kIterationLimit);
      EXPECT_NEAR(found.energy(), energy, 1e-5 * energy + 1e-9);
      EXPECT_LE(found.lower_bound.value(), optimum);
      EXPECT_LE(energy, optimum * (1 + 1.2 * tolerance) + 1e-9);
    }
  });
}

TEST(TotalVariation, ReachesTheOptimumAtOddSizes) {
  for (const Extent extent :
       {Extent{1, 1}, {1, 9}, {9, 1}, {2, 2}, {16, 5}, {17, 7}, {33, 3}, {5, 131}}) {
    for (const int channels : {1, 3}) {
      for (const TvNorm norm : {TvNorm::kIsotropic, TvNorm::kAnisotropic})
        ExpectOptimal(extent, channels, norm);
    }
  }
}

TEST(TotalVariation, ShrinksAStepByTheKnownAmount) {
  // Each side moves by lambda over its width.
  const auto step = [](double low, double high) {
    return Fill<float>({30, 12}, 1,
                       [=](int /*row*/, int x, int /*channel*/) { return x < 10 ? low : high; });
  };
  EXPECT_LT(
      RootMeanSquare(Solve(step(0, 100), {.lambda = 40, .tolerance = 1e-6}).image, step(4, 98)),
      0.01);
}

TEST(TotalVariation, GivesTheSameBytesOnAnyThreads) {
  const Image noisy = NoisyRegions(Regions({70, 400}, 3, 1), 3, 40, 15, 2);
  EXPECT_TRUE(SameOnAnyThreads([&] { return Solve(noisy, {.prior = Prior::kTv}).image; }));
}

}  // namespace
}  // namespace gibbs::variational

#include "engine/variational/solvers/rof.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/core/parallel.h"
#include "engine/core/quantile.h"
#include "engine/core/statistics.h"

namespace gibbs::variational {
namespace {

constexpr double kGradientNormSquared = 8;
// The data term is 1-strongly convex; claiming less converges sooner on photographs.
constexpr double kAcceleration = 0.45;
constexpr double kFirstTau = 1;

// Values are kept relative to this, so that a large offset costs no precision.
float TypicalValue(const Image& image) {
  constexpr int kSamples = 64;
  std::vector<float> values = SampleValues(image, 0, {}, kSamples);
  return Quantile(values, 0.5);
}

}  // namespace

PrimalDualTv::PrimalDualTv(const Image& noisy, TvNorm norm, double lambda)
    : noisy_(noisy),
      lambda_(lambda),
      kernels_(SelectTvKernels(norm, noisy.channels())),
      layout_{noisy.width(), noisy.channels(), noisy.stride(), TypicalValue(noisy),
              static_cast<float>(1 / lambda)},
      wavefront_(Image(noisy.extent(), noisy.channels())),
      tau_(kFirstTau) {
  ForEachRow(noisy.extent(), noisy.channels(), [&](int row) {
    kernels_.rescale(layout_, -layout_.offset, layout_.inverse_lambda, 0, noisy.Row(row),
                     wavefront_.primal().Row(row));
  });
}

double PrimalDualTv::Bytes(Extent extent, int channels) {
  return Wavefront::Bytes(extent, channels);
}

int PrimalDualTv::Step(int most) {
  if (flat_) return 0;
  const int depth = Wavefront::Depth(most);
  struct StepSizes {
    float tau;
    float theta;
    float sigma;
  };
  std::array<StepSizes, Wavefront::kMostDepth> steps{};
  for (int level = 0; level < depth; ++level) {
    const double theta = 1 / std::sqrt(1 + 2 * kAcceleration * tau_);
    steps[level] = {static_cast<float>(tau_), static_cast<float>(theta),
                    static_cast<float>(1 / (kGradientNormSquared * theta * tau_))};
    tau_ *= theta;
  }
  wavefront_.Pass(
      depth,
      [&](int level, int row, const float* dual, const float* dual_above, float* primal,
          float* extrapolated) {
        kernels_.descend(layout_, steps[level].tau, steps[level].theta, noisy_.Row(row), dual,
                         dual_above, primal, extrapolated);
      },
      [&](int level, int /*row*/, const float* extrapolated, const float* below, float* dual) {
        kernels_.ascend(layout_, steps[level].sigma, extrapolated, below, dual);
      });
  return depth;
}

Measurement PrimalDualTv::Measure() {
  const int last = noisy_.rows() - 1;
  const TvSums sums =
      SumOverRows(noisy_.extent(), noisy_.channels(), TvSums{}, [&](int row, TvSums& sum) {
        sum += kernels_.measure(layout_, noisy_.Row(row), wavefront_.primal().Row(row),
                                wavefront_.primal().Row(std::min(row + 1, last)),
                                wavefront_.Dual(row), wavefront_.Dual(row - 1));
      });
  // A flat image has only rounding errors for an energy, and they close no relative gap.
  flat_ = sums.prior == 0 && sums.data < 1e-8 * static_cast<double>(noisy_.extent().pixels());
  // Single-precision sums, and duals a rounding error outside their ball, stay within this share.
  constexpr double kRoundingMargin = 5e-7;
  const double unit = lambda_ * lambda_;
  const double bound = (sums.data + sums.prior) * (1 - kRoundingMargin) - std::max(0.0, sums.gap);
  return {unit * sums.data, unit * sums.prior, unit * std::max(0.0, bound)};
}

Measurement PrimalDualTv::MeasureStart() {
  const Measurement start = Measure();
  flat_ = false;
  return start;
}

Image PrimalDualTv::Preview() const {
  return Thumbnail(wavefront_.primal(), [this](float value) {
    return value * static_cast<float>(lambda_) + layout_.offset;
  });
}

Image PrimalDualTv::TakeSolution() && {
  ForEachRow(wavefront_.primal().extent(), wavefront_.primal().channels(), [&](int row) {
    kernels_.rescale(layout_, 0, static_cast<float>(lambda_), layout_.offset,
                     wavefront_.primal().Row(row), wavefront_.primal().Row(row));
  });
  return std::move(wavefront_.primal());
}

}  // namespace gibbs::variational

#include "engine/variational/primal_dual.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/core/parallel.h"

namespace gibbs {
namespace {

constexpr int kIterationsPerPass = 8;
constexpr int kMinBandRows = 8 * kIterationsPerPass;
constexpr int kMaxBandRows = 512;
constexpr double kGradientNormSquared = 8;
// The data term is 1-strongly convex; claiming less converges sooner on photographs.
constexpr double kAcceleration = 0.45;
constexpr double kFirstTau = 1;

int BandCount(int rows) {
  const int balanced = RoundUp(DivideRoundingUp(rows, kMaxBandRows), ThreadCount());
  return std::clamp(rows / kMinBandRows, 1, balanced);
}

// A band's private index for a row outside it.
int HaloRow(int begin, int end, int row) {
  return row < begin ? begin - 1 - row : kIterationsPerPass + row - end;
}

// The mean of a few pixels on the diagonal: any value inside the data's range will do.
float TypicalValue(const Image& image) {
  constexpr int64_t kSamples = 64;
  double sum = 0;
  for (int64_t i = 0; i < kSamples; ++i) {
    sum += image.Row(static_cast<int>(i * image.rows() / kSamples))[i * image.width() / kSamples];
  }
  return static_cast<float>(sum / kSamples);
}

}  // namespace

PrimalDualTv::PrimalDualTv(const Image& noisy, TvNorm norm, double lambda)
    : noisy_(noisy),
      lambda_(lambda),
      kernels_(SelectTvKernels(norm, noisy.channels())),
      layout_{noisy.width(), noisy.channels(), noisy.stride(), TypicalValue(noisy),
              static_cast<float>(1 / lambda)},
      primal_(noisy.extent(), noisy.channels()),
      dual_(noisy.extent(), 2 * noisy.channels()),
      zero_dual_row_({noisy.width(), 1}, 2 * noisy.channels()),
      bands_(BandCount(noisy.rows())),
      tau_(kFirstTau) {
  const int count = static_cast<int>(bands_.size());
  ParallelFor(count, [&](int index) {
    const int halo_rows = count > 1 ? 2 * kIterationsPerPass : 0;
    Band& band = bands_[index];
    band = {
        static_cast<int>(int64_t{index} * noisy.rows() / count),
        static_cast<int>(int64_t{index + 1} * noisy.rows() / count),
        Image({noisy.width(), halo_rows}, noisy.channels()),
        Image({noisy.width(), halo_rows}, 2 * noisy.channels()),
        Image({noisy.width(), std::min(2, noisy.rows()) * kIterationsPerPass}, noisy.channels())};
    for (int row = band.begin; row < band.end; ++row) {
      ThrowIfCancelled();
      kernels_.rescale(layout_, -layout_.offset, layout_.inverse_lambda, 0, noisy.Row(row),
                       primal_.Row(row));
    }
  });
}

double PrimalDualTv::Bytes(Extent extent, int channels) {
  const int bands = std::max(1, extent.rows() / kMinBandRows);
  const double band_bytes = Image::Bytes({extent.width, 2 * kIterationsPerPass}, 4 * channels);
  return Image::Bytes({extent.width, extent.rows() + 1}, 3 * channels) + bands * band_bytes;
}

float* PrimalDualTv::PrimalRow(Band& band, int row) {
  if (row >= band.begin && row < band.end) return primal_.Row(row);
  return band.halo_primal.Row(HaloRow(band.begin, band.end, row));
}

float* PrimalDualTv::DualRow(Band& band, int row) {
  if (row < 0) return zero_dual_row_.Row(0);
  if (row >= band.begin && row < band.end) return dual_.Row(row);
  return band.halo_dual.Row(HaloRow(band.begin, band.end, row));
}

void PrimalDualTv::CopyHalo(Band& band, int depth) {
  const ptrdiff_t row_size = layout_.stride * layout_.channels;
  for (int distance = 0; distance < depth; ++distance) {
    for (const int row : {band.begin - 1 - distance, band.end + distance}) {
      if (row < 0 || row >= noisy_.rows()) continue;
      std::copy_n(primal_.Row(row), row_size, PrimalRow(band, row));
      std::copy_n(dual_.Row(row), 2 * row_size, DualRow(band, row));
    }
  }
}

void PrimalDualTv::Sweep(Band& band, std::span<const StepSizes> steps) {
  const int depth = static_cast<int>(steps.size());
  const int rows = noisy_.rows();
  for (int front = std::max(0, band.begin - depth); front < band.end + depth; ++front) {
    ThrowIfCancelled();
    for (int level = 0; level < depth; ++level) {
      // Each iteration leaves one row less valid at either end of the halo.
      const int first = std::max(0, band.begin - depth + level + 1);
      const int row = front - level;
      if (row < first || row > rows) continue;
      const auto extrapolated = [&](int of) {
        return band.extrapolated.Row(of % 2 * kIterationsPerPass + level);
      };
      const StepSizes step = steps[level];
      if (row < rows) {
        kernels_.descend(layout_, step.tau, step.theta, noisy_.Row(row), DualRow(band, row),
                         DualRow(band, row - 1), PrimalRow(band, row), extrapolated(row));
      }
      if (row > first) {
        kernels_.ascend(layout_, step.sigma, extrapolated(row - 1),
                        extrapolated(std::min(row, rows - 1)), DualRow(band, row - 1));
      }
    }
  }
}

int PrimalDualTv::Step(int most) {
  if (flat_) return 0;
  const int depth = DivideRoundingUp(most, DivideRoundingUp(most, kIterationsPerPass));
  std::array<StepSizes, kIterationsPerPass> steps{};
  for (int level = 0; level < depth; ++level) {
    const double theta = 1 / std::sqrt(1 + 2 * kAcceleration * tau_);
    steps[level] = {static_cast<float>(tau_), static_cast<float>(theta),
                    static_cast<float>(1 / (kGradientNormSquared * theta * tau_))};
    tau_ *= theta;
  }
  const int count = static_cast<int>(bands_.size());
  ParallelFor(count, [&](int index) { CopyHalo(bands_[index], depth); });
  ParallelFor(count, [&](int index) { Sweep(bands_[index], std::span(steps).first(depth)); });
  return depth;
}

Measurement PrimalDualTv::Measure() {
  const int last = noisy_.rows() - 1;
  const TvSums sums =
      SumOverRows(noisy_.extent(), noisy_.channels(), TvSums{}, [&](int row, TvSums& sum) {
        sum += kernels_.measure(layout_, noisy_.Row(row), primal_.Row(row),
                                primal_.Row(std::min(row + 1, last)), dual_.Row(row),
                                row > 0 ? dual_.Row(row - 1) : zero_dual_row_.Row(0));
      });
  // A flat image has only rounding errors for an energy, and they close no relative gap.
  flat_ = sums.prior == 0 && sums.data < 1e-8 * static_cast<double>(noisy_.extent().pixels());
  // Single-precision sums, and duals a rounding error outside their ball, stay within this share.
  constexpr double kRoundingMargin = 5e-7;
  const double unit = lambda_ * lambda_;
  const double bound = (sums.data + sums.prior) * (1 - kRoundingMargin) - std::max(0.0, sums.gap);
  return {unit * sums.data, unit * sums.prior, unit * std::max(0.0, bound)};
}

Image PrimalDualTv::Preview() const {
  return Thumbnail(primal_, [this](float value) {
    return value * static_cast<float>(lambda_) + layout_.offset;
  });
}

Image PrimalDualTv::TakeSolution() && {
  ForEachRow(primal_.extent(), primal_.channels(), [&](int row) {
    kernels_.rescale(layout_, 0, static_cast<float>(lambda_), layout_.offset, primal_.Row(row),
                     primal_.Row(row));
  });
  return std::move(primal_);
}

}  // namespace gibbs

#include "engine/tomography/ct/fan_beam.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <numbers>
#include <vector>

#include "engine/core/cubic.h"
#include "engine/tomography/ct/fourier_radon.h"

namespace gibbs::tomography {
namespace {

constexpr int kTaps = 4;
constexpr double kTurn = 2 * std::numbers::pi;

// From one parallel view to the next, the rim of the image moves by a pixel.
int ViewsPerTurn(int size) { return static_cast<int>(std::numbers::pi * size) + 4 * kTaps; }

struct Taps {
  explicit Taps(double position) : first(static_cast<int>(std::floor(position)) - 1) {
    for (int tap = 0; tap < kTaps; ++tap)
      weights[tap] = static_cast<float>(CubicWeight(first + tap - position));
  }

  int first;
  std::array<float, kTaps> weights{};
};

class FanProjector final : public variational::LinearOperator {
 public:
  FanProjector(int size, const Beam& beam)
      : LinearOperator({{size, size}}, {{beam.detectors, beam.views()}}) {
    const int per_turn = ViewsPerTurn(size);
    const int reach = static_cast<int>(std::max(beam.axis, beam.detectors - beam.axis)) + kTaps;
    for (int u = 0; u < beam.detectors; ++u)
      along_.emplace_back(reach + beam.source * std::sin(beam.FanAngle(u)));

    // Only the parallel views that some ray needs are computed.
    std::vector<int> rows(per_turn + kTaps);
    for (const double angle : beam.angles) {
      for (int u = 0; u < beam.detectors; ++u) {
        const double turns = (angle - beam.FanAngle(u)) / kTurn;
        Taps& taps = between_.emplace_back((turns - std::floor(turns)) * per_turn + 1);
        taps.first %= per_turn;
        std::fill_n(rows.begin() + taps.first, kTaps, 1);
      }
    }
    Beam parallel{.detectors = 2 * reach + 1, .axis = static_cast<double>(reach)};
    for (int index = 0; index < std::ssize(rows); ++index) {
      if (rows[index] == 0) continue;
      rows[index] = parallel.views();
      parallel.angles.push_back((index - 1) * kTurn / per_turn);
    }
    for (Taps& taps : between_) taps.first = rows[taps.first];
    radon_ = FourierRadon(size, parallel);
    parallel_ = radon_->range().Zeros();
    resampled_ = Image({beam.detectors, parallel.views()}, 1);
  }

  void Apply(const Image& from, Blend blend, Image& to) override {
    radon_->Apply(from, {}, parallel_);
    ForEachRow(resampled_.extent(), kTaps, [&](int row) {
      for (int u = 0; u < to.width(); ++u)
        resampled_.Row(row)[u] = Interpolated(along_[u], parallel_.Row(row), 1);
    });
    ForEachRow(to.extent(), kTaps, [&](int view) {
      for (int u = 0; u < to.width(); ++u) {
        const float sum =
            Interpolated(Between(view, u), resampled_.Row(0) + u, resampled_.stride());
        to.Row(view)[u] = static_cast<float>(blend.keep * to.Row(view)[u] + blend.factor * sum);
      }
    });
  }

  void ApplyAdjoint(const Image& from, Blend blend, Image& to) override {
    constexpr int kStrip = 64;
    Scale(resampled_, 0);
    ParallelFor(DivideRoundingUp(from.width(), kStrip), [&](int strip) {
      for (int view = 0; view < from.rows(); ++view) {
        for (int u = strip * kStrip; u < std::min(from.width(), (strip + 1) * kStrip); ++u)
          Spread(Between(view, u), from.Row(view)[u], resampled_.Row(0) + u, resampled_.stride());
      }
    });
    ForEachRow(resampled_.extent(), kTaps, [&](int row) {
      std::fill_n(parallel_.Row(row), parallel_.width(), 0.0F);
      for (int u = 0; u < from.width(); ++u)
        Spread(along_[u], resampled_.Row(row)[u], parallel_.Row(row), 1);
    });
    radon_->ApplyAdjoint(parallel_, blend, to);
  }

  double NormSquared() override {
    return norm_squared_ > 0 ? norm_squared_ : norm_squared_ = ProjectorNormSquared(*this);
  }

 private:
  static float Interpolated(const Taps& taps, const float* line, ptrdiff_t stride) {
    float sum = 0;
    for (int tap = 0; tap < kTaps; ++tap)
      sum += taps.weights[tap] * line[(taps.first + tap) * stride];
    return sum;
  }
  static void Spread(const Taps& taps, float value, float* line, ptrdiff_t stride) {
    for (int tap = 0; tap < kTaps; ++tap)
      line[(taps.first + tap) * stride] += taps.weights[tap] * value;
  }
  const Taps& Between(int view, int u) const { return between_[view * along_.size() + u]; }

  std::vector<Taps> along_;    // For each detector, in a parallel view.
  std::vector<Taps> between_;  // For each ray, among the parallel views.
  variational::Operator radon_;
  Image parallel_;
  Image resampled_;  // The parallel views at the fan's detectors.
  double norm_squared_ = 0;
};

}  // namespace

variational::Operator FanBeam(int size, const Beam& beam) {
  return std::make_shared<FanProjector>(size, beam);
}

double FanBeamBytes(int size, int detectors, int views) {
  const Extent parallel{2 * (detectors + kTaps) + 1, ViewsPerTurn(size) + kTaps};
  // A growing vector holds up to three times its size.
  return FourierRadonBytes(size, parallel.width, parallel.height) + Image::Bytes(parallel, 2) +
         3.0 * sizeof(Taps) * detectors * (views + 1);
}

}  // namespace gibbs::tomography

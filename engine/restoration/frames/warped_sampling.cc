#include "engine/restoration/frames/warped_sampling.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <vector>

#include "engine/variational/operators/blur.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/restoration/frames/warped_sampling.cc"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::restoration::HWY_NAMESPACE {

GIBBS_USE_SIMD_VOCABULARY;

namespace {

// A vector holds the four taps along a row.
constexpr int kTaps = 4;
using TapTag = hn::CappedTag<float, kTaps>;
constexpr TapTag kTapTag;
constexpr int kTapLanes = hn::MaxLanes(kTapTag);

// CubicWeight() of the taps around a position.
struct Taps {
  explicit HWY_INLINE Taps(float position) : first(static_cast<int>(position) - 1) {
    // By falling power of the fraction.
    static constexpr std::array<std::array<float, kTaps>, 4> kPolynomials = {
        {{-0.5F, 1.5F, -1.5F, 0.5F}, {1, -2.5F, 2, -0.5F}, {-0.5F, 0, 0.5F, 0}, {0, 1, 0, 0}}};
    const auto fraction = hn::Set(kTapTag, position - static_cast<float>(first + 1));
    for (int at = 0; at < kTaps; at += kTapLanes) {
      auto sum = hn::Zero(kTapTag);
      for (const auto& terms : kPolynomials)
        sum = hn::MulAdd(sum, fraction, hn::LoadU(kTapTag, &terms[at]));
      hn::StoreU(sum, kTapTag, &weights[at]);
    }
  }

  int first;
  std::array<float, kTaps> weights;
};

}  // namespace

void GatherRow(const Image& scene, const Image& positions, int frame, int row, Blend blend,
               Image& frames) {
  const int channels = scene.channels();
  const auto factor = static_cast<float>(blend.factor);
  const auto keep = static_cast<float>(blend.keep);
  for (int x = 0; x < positions.width(); ++x) {
    const Taps across(positions.Row(row, 2 * frame)[x]);
    const Taps down(positions.Row(row, 2 * frame + 1)[x]);
    for (int channel = 0; channel < channels; ++channel) {
      auto total = hn::Zero(kTapTag);
      for (int at = 0; at < kTaps; at += kTapLanes) {
        auto sum = hn::Zero(kTapTag);
        for (int y = 0; y < kTaps; ++y)
          sum = hn::MulAdd(
              hn::Set(kTapTag, down.weights[y]),
              hn::LoadU(kTapTag, scene.Row(down.first + y, channel) + across.first + at), sum);
        total = hn::MulAdd(sum, hn::LoadU(kTapTag, &across.weights[at]), total);
      }
      float& value = frames.Row(row, frame * channels + channel)[x];
      value = keep * value + factor * hn::GetLane(hn::SumOfLanes(kTapTag, total));
    }
  }
}

// The adjoint for the `columns` of a row, as far as it reaches the scene's rows in `strip`.
void ScatterRun(const Image& frames, const Image& positions, int frame, int row, RowRange columns,
                RowRange strip, float factor, Image& scene) {
  const int channels = frames.channels() / (positions.channels() / 2);
  // Neighbours write to overlapping vectors, which stalls the processor, so they take turns.
  for (int turn = 0; turn < kTaps; ++turn) {
    for (int x = columns.begin + turn; x < columns.end; x += kTaps) {
      const Taps across(positions.Row(row, 2 * frame)[x]);
      const Taps down(positions.Row(row, 2 * frame + 1)[x]);
      const int begin = std::max(0, strip.begin - down.first);
      const int end = std::min(kTaps, strip.end - down.first);
      for (int channel = 0; channel < channels; ++channel) {
        const auto value =
            hn::Set(kTapTag, factor * frames.Row(row, frame * channels + channel)[x]);
        for (int at = 0; at < kTaps; at += kTapLanes) {
          const auto spread = value * hn::LoadU(kTapTag, &across.weights[at]);
          for (int y = begin; y < end; ++y) {
            float* to = scene.Row(down.first + y, channel) + across.first + at;
            hn::StoreU(
                hn::MulAdd(hn::Set(kTapTag, down.weights[y]), spread, hn::LoadU(kTapTag, to)),
                kTapTag, to);
          }
        }
      }
    }
  }
}

}  // namespace gibbs::restoration::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::restoration {
namespace {

HWY_EXPORT(GatherRow);
HWY_EXPORT(ScatterRun);

constexpr int kStripRows = 64;
constexpr int kRunLength = 64;

// Cubic interpolation at positions that are at least 1 from the first row and column, and more
// than 2 from the last.
class Interpolation final : public variational::LinearOperator {
 public:
  Interpolation(Space scene, Image positions)
      : LinearOperator(scene, {positions.extent(), positions.channels() / 2 * scene.channels}),
        positions_(std::move(positions)),
        runs_(DivideRoundingUp(scene.extent.height, kStripRows)) {
    for (int row = 0; row < positions_.rows(); ++row) {
      for (int frame = 0; frame < positions_.channels() / 2; ++frame) {
        const float* ys = positions_.Row(row, 2 * frame + 1);
        for (int x = 0; x < positions_.width(); x += kRunLength) {
          const int end = std::min(positions_.width(), x + kRunLength);
          const auto [top, bottom] = std::minmax_element(ys + x, ys + end);
          for (int strip = (static_cast<int>(*top) - 1) / kStripRows;
               strip <= (static_cast<int>(*bottom) + 2) / kStripRows; ++strip)
            runs_[strip].push_back({frame, row, {x, end}});
        }
      }
    }
  }

  void Apply(const Image& from, Blend blend, Image& to) override {
    ForEachRow(to.extent(), 16 * to.channels(), [&](int row) {
      for (int frame = 0; frame < positions_.channels() / 2; ++frame)
        HWY_DYNAMIC_DISPATCH(GatherRow)(from, positions_, frame, row, blend, to);
    });
  }

  // One thread adds up each strip of the scene, in a fixed order.
  void ApplyAdjoint(const Image& from, Blend blend, Image& to) override {
    for (int channel = 0; channel < domain().channels; ++channel)
      BlendChannel(to, channel, {blend.keep}, to, channel);
    ParallelFor(static_cast<int>(runs_.size()), [&](int strip) {
      for (const auto& [frame, row, columns] : runs_[strip]) HWY_DYNAMIC_DISPATCH(ScatterRun)
      (from, positions_, frame, row, columns, {strip * kStripRows, (strip + 1) * kStripRows},
       static_cast<float>(blend.factor), to);
    });
  }

  // No formula bounds it, since any number of positions may meet.
  double NormSquared() override {
    constexpr double kMargin = 1.3;
    if (norm_squared_ == 0) norm_squared_ = kMargin * variational::MeasureNormSquared(*this, 12);
    return norm_squared_;
  }

 private:
  struct Run {
    int frame;
    int row;
    RowRange columns;
  };

  Image positions_;
  std::vector<std::vector<Run>> runs_;  // By the strip that they reach.
  double norm_squared_ = 0;
};

}  // namespace

variational::Operator WarpedSampling(const Camera& camera, Image positions, int channels) {
  // The footprint of an unmoved pixel, without its blank ends.
  std::vector<double> line = Footprint(camera, 0);
  const auto blank = static_cast<int>(
      std::ranges::find_if(line, [](double weight) { return weight != 0; }) - line.begin());
  const int side = static_cast<int>(line.size()) - 2 * blank;
  Image kernel({side, side}, 1);
  for (int at = 0; at < side * side; ++at)
    kernel.Row(at / side)[at % side] =
        static_cast<float>(line[blank + at / side] * line[blank + at % side]);
  const Extent frame = positions.extent();
  const Extent scene = camera.Scene(frame);
  const Space blurred{{scene.width - side + 1, scene.height - side + 1}, channels};
  ForEachRow(frame, positions.channels(), [&](int row) {
    for (int channel = 0; channel < positions.channels(); ++channel) {
      const auto last =
          static_cast<float>((channel % 2 == 0 ? blurred.extent.width : blurred.extent.height) - 2);
      float* own = positions.Row(row, channel);
      for (int x = 0; x < frame.width; ++x)
        own[x] = std::clamp(static_cast<float>(camera.scale) * own[x] + static_cast<float>(blank),
                            1.0F, std::nextafter(last, 0.0F));
    }
  });
  return variational::Compose(std::make_shared<Interpolation>(blurred, std::move(positions)),
                              variational::Blur(kernel, blurred));
}

double WarpedSamplingBytes(const Camera& camera, int frames, Space frame) {
  const int side = camera.scale * (2 * camera.Margin() + 1);
  const Space scene{camera.Scene(frame.extent), frame.channels};
  return Image::Bytes(frame.extent, 3 * frames) + scene.Bytes() +
         variational::BlurBytes({side, side}, {1, 1}, scene);
}

}  // namespace gibbs::restoration
#endif

#include "engine/tomography/radon.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "engine/core/parallel.h"
#include "engine/core/transpose.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/tomography/radon.cc"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::tomography::HWY_NAMESPACE {

GIBBS_USE_SIMD_VOCABULARY;

namespace {

constexpr hn::RebindToSigned<FloatTag> kInts;

// Positions are fixed-point numbers: with 32 bits of fraction, and 24 within a vector.
constexpr int kLaneBits = 24;
constexpr float kPerUnit = 0x1p-24F;

int64_t Fixed(double value) { return static_cast<int64_t>(value * 0x1p32); }

// The positions start + lane * step in a line, for any start.
struct Comb {
  explicit Comb(double step) : lowest(Fixed(std::min(0.0, step * (kFloatLanes - 1)))) {
    for (int lane = 0; lane < kFloatLanes; ++lane)
      offsets[lane] = static_cast<int32_t>(std::abs(step) *
                                           (step < 0 ? kFloatLanes - 1 - lane : lane) / kPerUnit);
  }

  // Calls `use(lower, upper, fraction / kPerUnit)` with the samples on either side of each
  // position, unless all lie outside the line. They must span at most kLoads vectors: permuting
  // those is several times faster than gathering.
  template <int kLoads, class Use>
  HWY_INLINE void LookUp(const float* line, int size, int64_t start, Use use) const {
    const int64_t base = (start + lowest) >> 32;
    if (base < -kLoads * kFloatLanes || base >= size) return;
    const auto fraction = static_cast<uint32_t>(start + lowest) >> (32 - kLaneBits);
    const auto position =
        hn::LoadU(kInts, offsets.data()) + hn::Set(kInts, static_cast<int32_t>(fraction));
    const auto index = hn::ShiftRight<kLaneBits>(position);
    const auto lanes = hn::IndicesFromVec(kFloats, hn::And(index, hn::Set(kInts, kFloatLanes - 1)));
    const auto sample = [&](const float* from) HWY_ATTR {
      const Floats first = hn::TableLookupLanes(Load(from), lanes);
      if (kLoads == 1) return first;
      return hn::IfThenElse(hn::RebindMask(kFloats, index < hn::Set(kInts, kFloatLanes)), first,
                            hn::TableLookupLanes(Load(from + kFloatLanes), lanes));
    };
    use(sample(line + base), sample(line + base + 1),
        hn::ConvertTo(kFloats, hn::And(position, hn::Set(kInts, (1 << kLaneBits) - 1))));
  }

  int64_t lowest;
  std::array<int32_t, kFloatLanes> offsets{};  // From the lowest.
};

}  // namespace

// Adds lines [top, bottom) of a square to `sums`, each interpolated where it meets the rays.
// Detectors advance by `along` for each pixel of a line, and by `across` for each line.
void ProjectView(const Image& padded, int margin, int top, int bottom, double along, double across,
                 int detectors, double axis, float* sums) {
  const int size = padded.rows();
  const int centre = size / 2;
  const Comb comb(1 / along);
  const int64_t per_line = Fixed(-across / along);
  const int64_t per_vector = Fixed(kFloatLanes / along);
  int64_t first = Fixed(centre + (centre * across - axis) / along) + top * per_line;
  for (int t = 0; t < detectors; t += kFloatLanes, first += per_vector) {
    int64_t start = first;
    Floats lowers = Load(sums + t);
    Floats rises = Splat(0);
    const float* line = padded.Row(top) + margin;
    for (int row = top; row < bottom; ++row, start += per_line, line += padded.stride()) {
      comb.LookUp<2>(line, size, start, [&](Floats lower, Floats upper, Floats fraction) HWY_ATTR {
        lowers = lowers + lower;
        rises = hn::MulAdd(fraction, upper - lower, rises);
      });
    }
    Store(hn::MulAdd(rises, Splat(kPerUnit), lowers), sums + t);
  }
}

// The adjoint, for rows from `top` on: a pixel takes the two nearest detectors of a view, by a
// triangle as wide as the greater of its steps.
void SpreadViews(const Image& padded, int margin,
                 const std::vector<std::pair<double, double>>& directions, double axis, int top,
                 Image& sums) {
  const int detectors = padded.width() - 2 * margin;
  const int centre = sums.width() / 2;
  for (int view = 0; view < padded.rows(); ++view) {
    ThrowIfCancelled();
    const auto [per_x, per_y] = directions[view];
    const Comb comb(per_x);
    const float* line = padded.Row(view) + margin;
    const auto peak = static_cast<float>(1 / std::max(std::abs(per_x), std::abs(per_y)));
    const Floats slope = Splat(peak * peak * kPerUnit);
    const int64_t per_vector = Fixed(per_x * kFloatLanes);
    for (int row = 0; row < sums.rows(); ++row) {
      int64_t start = Fixed(axis - centre * per_x + (top + row - centre) * per_y);
      float* to = sums.Row(row);
      for (const float* end = to + sums.width(); to < end; to += kFloatLanes, start += per_vector) {
        comb.LookUp<1>(
            line, detectors, start, [&](Floats lower, Floats upper, Floats fraction) HWY_ATTR {
              const Floats of_lower =
                  hn::Max(hn::NegMulAdd(fraction, slope, Splat(peak)), Splat(0));
              const Floats of_upper =
                  hn::Max(hn::MulAdd(fraction, slope, Splat(peak - peak * peak)), Splat(0));
              Store(hn::MulAdd(of_lower, lower, hn::MulAdd(of_upper, upper, Load(to))), to);
            });
      }
    }
  }
}

}  // namespace gibbs::tomography::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::tomography {
namespace {

HWY_EXPORT(ProjectView);
HWY_EXPORT(SpreadViews);

constexpr int kMargin = 64;  // Of zeros: more than the lanes of a vector can stray and load.

Extent Padded(Extent extent) { return {extent.width + 2 * kMargin, extent.height}; }

void CopyWithMargin(const Image& from, int channel, Image& padded) {
  ForEachRow(from.extent(), 1, [&](int row) {
    std::copy_n(from.Row(row, channel), from.width(), padded.Row(row) + kMargin);
  });
}

class JosephProjector final : public variational::LinearOperator {
 public:
  JosephProjector(Space image, const std::vector<double>& angles, int detectors, double axis)
      : variational::LinearOperator(image,
                                    {{detectors, static_cast<int>(angles.size())}, image.channels}),
        axis_(axis),
        rows_(Padded(image.extent), 1),
        columns_(Padded(image.extent), 1),
        views_(Padded(range().extent), 1) {
    for (const double angle : angles) directions_.push_back({std::cos(angle), -std::sin(angle)});
  }

  void Apply(const Image& from, Blend blend, Image& to) override {
    for (int channel = 0; channel < range().channels; ++channel) {
      CopyWithMargin(from, channel, rows_);
      TransposeChannel(from, channel, columns_, 0, kMargin);
      const int group = std::clamp(to.rows() / (2 * ThreadCount()), 1, 16);
      ParallelFor(DivideRoundingUp(to.rows(), group), [&](int index) {
        Project(index * group, std::min(group, to.rows() - index * group), blend, channel, to);
      });
    }
  }

  void ApplyAdjoint(const Image& from, Blend blend, Image& to) override {
    constexpr int kStrip = 16;
    for (int channel = 0; channel < range().channels; ++channel) {
      CopyWithMargin(from, channel, views_);
      ParallelFor(DivideRoundingUp(to.rows(), kStrip), [&](int strip) {
        Image sums({to.width(), std::min(kStrip, to.rows() - strip * kStrip)}, 1);
        HWY_DYNAMIC_DISPATCH(SpreadViews)
        (views_, kMargin, directions_, axis_, strip * kStrip, sums);
        for (int row = 0; row < sums.rows(); ++row)
          BlendRow(sums.Row(row), blend, to.width(), to.Row(strip * kStrip + row, channel));
      });
    }
  }

  // No entry is negative, so the greatest row sum of K'K bounds it. With m the greater of a view's
  // steps, its rays sum to at most size / m, and a pixel's weights in it to at most 1 / m.
  double NormSquared() override {
    double sum = 0;
    for (const auto& [per_x, per_y] : directions_)
      sum += domain().extent.width / std::max(per_x * per_x, per_y * per_y);
    return sum;
  }

 private:
  // Several views share each band of lines while it is in the cache.
  void Project(int first, int count, Blend blend, int channel, Image& to) const {
    const int band = std::max(16, (1 << 17) / rows_.width());
    Image sums({to.width(), count}, 1);
    for (int top = 0; top < rows_.rows(); top += band) {
      ThrowIfCancelled();
      for (int view = 0; view < count; ++view) {
        auto [along, across] = directions_[first + view];
        const bool by_rows = std::abs(along) >= std::abs(across);
        if (!by_rows) std::swap(along, across);
        const int bottom = std::min(top + band, rows_.rows());
        HWY_DYNAMIC_DISPATCH(ProjectView)
        (by_rows ? rows_ : columns_, kMargin, top, bottom, along, across, to.width(), axis_,
         sums.Row(view));
        if (bottom < rows_.rows()) continue;
        BlendRow(sums.Row(view), {blend.factor / std::abs(along), blend.keep}, to.width(),
                 to.Row(first + view, channel));
      }
    }
  }

  std::vector<std::pair<double, double>> directions_;  // Detectors per pixel of x and of y.
  double axis_;
  Image rows_;
  Image columns_;
  Image views_;
};

}  // namespace

variational::Operator Radon(Space image, const std::vector<double>& angles, int detectors,
                            std::optional<double> axis) {
  return std::make_shared<JosephProjector>(image, angles, detectors, axis.value_or(detectors / 2));
}

double RadonBytes(Space image, Extent sinogram) {
  return Image::Bytes(Padded(image.extent), 2) + Image::Bytes(Padded(sinogram), 1);
}

}  // namespace gibbs::tomography
#endif

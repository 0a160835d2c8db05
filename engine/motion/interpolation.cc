#include "engine/motion/interpolation.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "engine/core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/motion/interpolation.cc"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::motion::HWY_NAMESPACE {

GIBBS_USE_SIMD_VOCABULARY;

namespace {

// Keys's weights, with a = -1/2, of the four samples around a fraction.
HWY_INLINE std::array<Floats, 4> CubicWeights(Floats t) {
  const Floats rest = Splat(1) - t;
  const Floats dip = Splat(-0.5F) * t * rest;
  return {dip * rest, hn::MulAdd(dip, hn::MulSub(Splat(3), t, Splat(2)), rest),
          hn::MulAdd(dip, hn::NegMulAdd(Splat(3), t, Splat(1)), t), dip * t};
}

}  // namespace

// A pixel's four columns are summed down in one short vector, which beats sixteen gathers.
void SampleCubic(const Image& padded, Extent extent, const float* xs, const float* ys, Image& to,
                 int row) {
  constexpr hn::RebindToSigned<FloatTag> kInts;
  constexpr hn::CappedTag<float, 4> kShort;
  constexpr int kBatch = 64;
  const ptrdiff_t pitch = padded.stride() * padded.channels();
  std::array<int32_t, kBatch> lefts;
  std::array<int32_t, kBatch> tops;
  std::array<std::array<float, kBatch>, 4> across;
  std::array<std::array<float, kBatch>, 4> down;
  std::array<float, size_t{4} * kBatch> columns;
  for (int start = 0; start < to.width(); start += kBatch) {
    const int count = RoundUp(std::min(kBatch, to.width() - start), kFloatLanes);
    const auto split = [&](const float* positions, int size, auto& whole, auto& weights) HWY_ATTR {
      for (int i = 0; i < count; i += kFloatLanes) {
        const Floats given = Load(positions + start + i);
        const Floats position =
            hn::Min(hn::IfThenElseZero(given > Splat(0), given), Splat(size - 1.0F));
        const auto index = hn::ConvertTo(kInts, position);
        hn::StoreU(index, kInts, &whole[i]);
        const std::array<Floats, 4> own = CubicWeights(position - hn::ConvertTo(kFloats, index));
        for (int tap = 0; tap < 4; ++tap) Store(own[tap], &weights[tap][i]);
      }
    };
    split(xs, extent.width, lefts, across);
    split(ys, extent.height, tops, down);
    for (int channel = 0; channel < padded.channels(); ++channel) {
      const float* origin = padded.Row(0, channel);
      for (int i = 0; i < count; ++i) {
        const float* corner = origin + tops[i] * pitch + lefts[i];
        for (int dx = 0; dx < 4; dx += hn::MaxLanes(kShort)) {
          auto sum = hn::Set(kShort, down[0][i]) * hn::LoadU(kShort, corner + dx);
          for (int dy = 1; dy < 4; ++dy)
            sum = hn::MulAdd(hn::Set(kShort, down[dy][i]),
                             hn::LoadU(kShort, corner + dy * pitch + dx), sum);
          hn::StoreU(sum, kShort, &columns[4 * i + dx]);
        }
      }
      for (int i = 0; i < count; i += kFloatLanes) {
        std::array<Floats, 4> sums;
        hn::LoadInterleaved4(kFloats, &columns[4 * i], sums[0], sums[1], sums[2], sums[3]);
        Floats value = sums[0] * Load(&across[0][i]);
        for (int dx = 1; dx < 4; ++dx) value = hn::MulAdd(sums[dx], Load(&across[dx][i]), value);
        Store(ZeroFrom(to.width(), start + i, value), to.Row(row, channel) + start + i);
      }
    }
  }
}

void MarkInside(Extent extent, const float* xs, const float* ys, int width, float* inside) {
  for (int x = 0; x < width; x += kFloatLanes) {
    const Floats depth = hn::Min(hn::Min(Load(xs + x), Splat(extent.width - 1.0F) - Load(xs + x)),
                                 hn::Min(Load(ys + x), Splat(extent.height - 1.0F) - Load(ys + x)));
    Store(ZeroFrom(width, x, hn::IfThenElseZero(depth >= Splat(-0.5F), Splat(1))), inside + x);
  }
}

void Displace(const Image& flow, int row, float* xs, float* ys) {
  for (int x = 0; x < flow.width(); x += kFloatLanes) {
    Store(Columns(x) + Load(flow.Row(row, 0) + x), xs + x);
    Store(Splat(static_cast<float>(row)) + Load(flow.Row(row, 1) + x), ys + x);
  }
}

}  // namespace gibbs::motion::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::motion {

HWY_EXPORT(SampleCubic);
HWY_EXPORT(MarkInside);
HWY_EXPORT(Displace);

Interpolator::Interpolator(const Image& image)
    : extent_(image.extent()), padded_({image.width() + 3, image.rows() + 3}, image.channels()) {
  ForEachRow(padded_.extent(), image.channels(), [&](int row) {
    for (int channel = 0; channel < image.channels(); ++channel) {
      const float* from = image.Row(std::clamp(row - 1, 0, image.rows() - 1), channel);
      float* to = padded_.Row(row, channel);
      to[0] = from[0];
      std::fill_n(std::copy_n(from, image.width(), to + 1), 2, from[image.width() - 1]);
    }
  });
}

void Interpolator::SampleRow(const float* xs, const float* ys, Image& to, int row) const {
  HWY_DYNAMIC_DISPATCH(SampleCubic)(padded_, extent_, xs, ys, to, row);
}

Image Interpolator::Sample(Extent extent, Positions positions, Image* inside) const {
  Image result(extent, channels());
  if (inside != nullptr) *inside = Image(extent, 1);
  ForEachRow(extent, 4 * channels(), [&](int row) {
    Image line({extent.width, 1}, 2);
    positions(row, line.Row(0, 0), line.Row(0, 1));
    SampleRow(line.Row(0, 0), line.Row(0, 1), result, row);
    if (inside != nullptr) HWY_DYNAMIC_DISPATCH(MarkInside)
    (extent_, line.Row(0, 0), line.Row(0, 1), extent.width, inside->Row(row));
  });
  return result;
}

Image Interpolator::Warp(const Image& flow, Image* inside) const {
  return Sample(
      flow.extent(),
      [&](int row, float* xs, float* ys) {
        HWY_DYNAMIC_DISPATCH(Displace)
        (flow, row, xs, ys);
      },
      inside);
}

}  // namespace gibbs::motion
#endif

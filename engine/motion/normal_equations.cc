#include "engine/motion/normal_equations.h"

#include <array>

#include "engine/core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/motion/normal_equations.cc"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"
#include "engine/motion/slopes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::motion::HWY_NAMESPACE {

namespace {

struct Pixels {
  Floats root;  // Of the weight.
  Floats value;
  Floats residual;
  Floats dx;
  Floats dy;
};

HWY_INLINE Pixels PixelsAt(const Image& fixed, const Image& warped, const Image& inside,
                           Photometry photometry, int row, int x) {
  const Floats gain = Splat(photometry.gain);
  const Floats value = Load(warped.Row(row) + x);
  const Floats residual =
      Load(fixed.Row(row) + x) - hn::MulAdd(gain, value, Splat(photometry.offset));

  const Field own = CentralSlope(fixed, row, 0, x);
  const Field other = CentralSlope(warped, row, 0, x);
  // An edge that only one image has would pull hard, even where the values happen to agree.
  const Field unshared{hn::NegMulAdd(gain, other.x, own.x), hn::NegMulAdd(gain, other.y, own.y)};
  const Floats square =
      residual * residual + Splat(8) * (unshared.x * unshared.x + unshared.y * unshared.y);
  return {InsideWithNeighbors(inside, row, x) /
              hn::Sqrt(
                  hn::MulAdd(square, Splat(1 / (photometry.spread * photometry.spread)), Splat(1))),
          value, residual, hn::MulAdd(gain, other.x, own.x) * Splat(0.5F),
          hn::MulAdd(gain, other.y, own.y) * Splat(0.5F)};
}

}  // namespace

void LinearizeRow(const Image& fixed, const Image& warped, const Image& inside,
                  Photometry photometry, int motions, int row, NormalEquations& sums) {
  constexpr int kColumns = kMotions + 3;
  const int width = fixed.width();
  const Homography to_pixels = FromCentred(fixed.extent());
  const Floats per_unit = Splat(static_cast<float>(1 / to_pixels(0, 0)));
  const Floats down = Splat(static_cast<float>(row - to_pixels(1, 2))) * per_unit;
  Image columns({width, 1}, kColumns);
  for (int x = 0; x < width; x += kFloatLanes) {
    const Floats across = (Columns(x) - Splat(static_cast<float>(to_pixels(0, 2)))) * per_unit;
    const auto [root, value, residual, dx, dy] =
        PixelsAt(fixed, warped, inside, photometry, row, x);
    const Floats inward = hn::Neg(hn::MulAdd(dx, across, dy * down));
    const std::array<Floats, kColumns> values = {
        dx,          dy,        dx * across,     dx * down,
        dy * across, dy * down, inward * across, inward * down,
        value,       Splat(1),  residual};
    for (int column = 0; column < kColumns; ++column)
      Store(root * values[column], columns.Row(0, column) + x);
  }
  const auto next = [motions](int column) { return column + 1 == motions ? kMotions : column + 1; };
  for (int first = 0; first < kColumns; first = next(first)) {
    for (int second = first; second < kColumns; second = next(second)) {
      Floats sum = Splat(0);
      for (int x = 0; x < width; x += kFloatLanes)
        sum = hn::MulAdd(Load(columns.Row(0, first) + x), Load(columns.Row(0, second) + x), sum);
      sums(second, first) = sums(first, second) += SumOf(sum);
    }
  }
}

void SumDirectionsRow(const Image& fixed, const Image& warped, const Image& inside, int row,
                      Eigen::Vector4d& sums) {
  constexpr float kFaint = 0.05F;  // In deviations of the image a pixel.
  std::array<Floats, 4> own;
  own.fill(Splat(0));
  for (int x = 0; x < fixed.width(); x += kFloatLanes) {
    const Floats valid = InsideWithNeighbors(inside, row, x);
    const auto direction = [&](const Image& image) HWY_ATTR {
      const Field slope = CentralSlope(image, row, 0, x);
      const Floats scale =
          valid / hn::Sqrt(slope.x * slope.x + slope.y * slope.y + Splat(kFaint * kFaint));
      return Field{slope.x * scale, slope.y * scale};
    };
    const Field a = direction(fixed);
    const Field b = direction(warped);
    own = {own[0] + a.x * b.x + a.y * b.y, own[1] + a.x * a.x + a.y * a.y,
           own[2] + b.x * b.x + b.y * b.y, own[3] + valid};
  }
  for (int index = 0; index < 4; ++index) sums[index] += SumOf(own[index]);
}

}  // namespace gibbs::motion::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::motion {

HWY_EXPORT(LinearizeRow);
HWY_EXPORT(SumDirectionsRow);

NormalEquations Linearize(const Image& fixed, const Image& warped, const Image& inside,
                          Photometry photometry, int motions) {
  return SumOverRows(
      fixed.extent(), 8, NormalEquations::Zero().eval(), [&](int row, NormalEquations& sums) {
        HWY_DYNAMIC_DISPATCH(LinearizeRow)(fixed, warped, inside, photometry, motions, row, sums);
      });
}

Eigen::Vector4d SumDirections(const Image& fixed, const Image& warped, const Image& inside) {
  return SumOverRows(fixed.extent(), 4, Eigen::Vector4d::Zero().eval(),
                     [&](int row, Eigen::Vector4d& sums) {
                       HWY_DYNAMIC_DISPATCH(SumDirectionsRow)(fixed, warped, inside, row, sums);
                     });
}

}  // namespace gibbs::motion
#endif

#include "engine/variational/operators/diagonal.h"

#include <cmath>
#include <utility>

#include "engine/core/magnitude.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/variational/operators/diagonal.cc"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>
#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::variational::HWY_NAMESPACE {

GIBBS_USE_SIMD_VOCABULARY;

void BlendProducts(const float* a, const float* b, Blend blend, int width, float* to) {
  const Floats factor = Splat(static_cast<float>(blend.factor));
  const Floats keep = Splat(static_cast<float>(blend.keep));
  for (int x = 0; x < width; x += kFloatLanes)
    Store(ZeroFrom(width, x, hn::MulAdd(Load(a + x) * Load(b + x), factor, keep * Load(to + x))),
          to + x);
}

void RaiseRow(const float* from, float unit, float floor, float exponent, int width, float* to) {
  for (int x = 0; x < width; x += kFloatLanes) {
    const Floats base = hn::Max(Load(from + x) * Splat(1 / unit), Splat(floor));
    Store(ZeroFrom(width, x,
                   hn::Exp(kFloats, hn::Min(Splat(exponent) * hn::Log(kFloats, base), Splat(20)))),
          to + x);
  }
}

}  // namespace gibbs::variational::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::variational {
namespace {

HWY_EXPORT(BlendProducts);
HWY_EXPORT(RaiseRow);

class DiagonalOperator final : public RowOperator {
 public:
  explicit DiagonalOperator(std::shared_ptr<const Image> factors)
      : RowOperator(Space::Of(*factors), Space::Of(*factors)), factors_(std::move(factors)) {}

  void ApplyThen(const Image& from, Blend blend, Image& to, RowRange rows, RowWork next) override {
    ForEachRowIn(rows, to.extent(), to.channels(), [&](int row) {
      for (int channel = 0; channel < range().channels; ++channel)
        HWY_DYNAMIC_DISPATCH(BlendProducts)
      (from.Row(row, channel), factors_->Row(row, channel), blend, to.width(),
       to.Row(row, channel));
      next(row);
    });
  }
  void ApplyAdjointThen(const Image& from, Blend blend, Image& to, RowRange rows,
                        RowWork next) override {
    ApplyThen(from, blend, to, rows, next);
  }
  double NormSquared() override { return std::pow(LargestMagnitude(*factors_).value_or(0), 2); }

 private:
  std::shared_ptr<const Image> factors_;
};

}  // namespace

Operator Diagonal(std::shared_ptr<const Image> factors) {
  return std::make_shared<DiagonalOperator>(std::move(factors));
}

Image Powers(const Image& image, float unit, float floor, float exponent) {
  Image powers = Space::Of(image).Zeros();
  ForEachRow(image.extent(), 4 * image.channels(), [&](int row) {
    for (int channel = 0; channel < image.channels(); ++channel) HWY_DYNAMIC_DISPATCH(RaiseRow)
    (image.Row(row, channel), unit, floor, exponent, image.width(), powers.Row(row, channel));
  });
  return powers;
}

}  // namespace gibbs::variational
#endif

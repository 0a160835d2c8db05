// Pointwise norms of a gradient. Each accumulates the channels of a pixel, then gives the norm and
// the factors that project onto the dual unit ball: the proximal map of the norm's conjugate.
#if defined(GIBBS_CORE_NORMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef GIBBS_CORE_NORMS_INL_H
#undef GIBBS_CORE_NORMS_INL_H
#else
#define GIBBS_CORE_NORMS_INL_H
#endif

#include "engine/core/stencils-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::HWY_NAMESPACE {

// 1 / max(1, sqrt(square)). A Newton step never overestimates the root, so results stay feasible.
HWY_INLINE Floats UnitBallFactor(Floats square) {
  const Floats one = Splat(1);
  const Floats guess = hn::ApproximateReciprocalSqrt(square);
  const Floats refined = guess * hn::NegMulAdd(square * guess, guess * Splat(0.5F), Splat(1.5F));
  return hn::IfThenElse(square > one, refined, one);
}

// sqrt(sum over channels of x^2 + y^2).
class IsotropicNorm {
 public:
  HWY_INLINE IsotropicNorm() : square_(Splat(0)) {}
  HWY_INLINE void Add(Field field) {
    square_ = hn::MulAdd(field.x, field.x, hn::MulAdd(field.y, field.y, square_));
  }
  HWY_INLINE Floats Value() const { return hn::Sqrt(square_); }
  HWY_INLINE Field Projection() const {
    const Floats factor = UnitBallFactor(square_);
    return {factor, factor};
  }

 private:
  Floats square_;
};

// sqrt(sum over channels of x^2) + sqrt(sum over channels of y^2).
class AnisotropicNorm {
 public:
  HWY_INLINE AnisotropicNorm() : squares_{Splat(0), Splat(0)} {}
  HWY_INLINE void Add(Field field) {
    squares_ = {hn::MulAdd(field.x, field.x, squares_.x), hn::MulAdd(field.y, field.y, squares_.y)};
  }
  HWY_INLINE Floats Value() const { return hn::Sqrt(squares_.x) + hn::Sqrt(squares_.y); }
  HWY_INLINE Field Projection() const {
    return {UnitBallFactor(squares_.x), UnitBallFactor(squares_.y)};
  }

 private:
  Field squares_;
};

}  // namespace gibbs::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

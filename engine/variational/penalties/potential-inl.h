// The potentials of potential.h, lane by lane.
#if defined(GIBBS_VARIATIONAL_POTENTIAL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef GIBBS_VARIATIONAL_POTENTIAL_INL_H
#undef GIBBS_VARIATIONAL_POTENTIAL_INL_H
#else
#define GIBBS_VARIATIONAL_POTENTIAL_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>

#include "engine/core/simd-inl.h"
#include "engine/variational/penalties/potential.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::variational::HWY_NAMESPACE {

GIBBS_USE_SIMD_VOCABULARY;

HWY_INLINE Floats Power(Floats base, float exponent) {
  return hn::Exp(kFloats, Splat(exponent) * hn::Log(kFloats, hn::Max(base, Splat(1e-30F))));
}

HWY_INLINE Floats Phi(const Potential& potential, Floats t) {
  using enum Potential::Kind;
  const Floats one = Splat(1);
  const Floats square = t * t;
  switch (potential.kind) {
    case kQuadratic:
      return square * Splat(0.5F);
    case kAbsolute:
      return t;
    case kHuber:
      return hn::IfThenElse(t < one, square * Splat(0.5F), t - Splat(0.5F));
    case kSmoothAbsolute:
      return t - hn::Log1p(kFloats, t);
    case kCharbonnier:
      return Splat(2) * square / (hn::Sqrt(one + square) + one);
    case kTruncatedQuadratic:
      return hn::Min(square, one);
    case kGemanMcClure:
      return square / (one + square);
    case kHebertLeahy:
      return hn::Log1p(kFloats, square);
    case kGemanReynolds:
      return t / (one + t);
    case kPower:
      return hn::IfThenElseZero(t > Splat(0), Power(t, potential.power));
    default:
      return hn::IfThenElseZero(t > Splat(Potential::kNegligible), one);
  }
}

// phi'(t) / t of the eased potential: the curvature of the parabola that touches it at t and -t.
HWY_INLINE Floats SlopePerLength(const Potential& potential, Floats t) {
  using enum Potential::Kind;
  const Floats one = Splat(1);
  // A smooth potential is widened to phi(t / w), and a corner is rounded over a longer length.
  const Floats flattening = Splat(1 / (potential.widening * potential.widening));
  const Floats square = t * t * flattening;
  const Floats corner = Splat(Potential::kNegligible * potential.widening);
  const Floats rounded = hn::Max(t, corner);
  switch (potential.kind) {
    case kQuadratic:
      return one;
    case kHuber:
      return one / hn::Max(t, one);
    case kSmoothAbsolute:
      return one / (one + t);
    case kCharbonnier:
      return Splat(2) / hn::Sqrt(one + square);
    case kTruncatedQuadratic: {
      if (potential.temperature == 0) {
        // Blake and Zisserman's family: a concave arc from t = 1 / w to w joins the parabola to the
        // level.
        if (potential.widening == 1) return hn::IfThenElseZero(square < one, Splat(2));
        const Floats arc = Splat(potential.widening) / hn::Max(t, Splat(1e-20F)) - one;
        return hn::Clamp(arc * Splat(2 / (potential.widening * potential.widening - 1)), Splat(0),
                         Splat(2));
      }
      // The line's mean under its Gibbs distribution (Geiger and Girosi 1991).
      const Floats excess =
          hn::Clamp((square - one) * Splat(1 / potential.temperature), Splat(-40), Splat(40));
      return Splat(2) / (one + hn::Exp(kFloats, excess));
    }
    case kGemanMcClure:
      return Splat(2) * flattening / ((one + square) * (one + square));
    case kHebertLeahy:
      return Splat(2) * flattening / (one + square);
    case kGemanReynolds:
      return one / (rounded * (one + rounded) * (one + rounded));
    case kPower:
      return Splat(potential.power) * Power(rounded, potential.power - 2);
    case kCount: {
      // Of t^2 / (t^2 + corner^2), which tends to the count.
      const Floats ratio = corner / hn::MulAdd(t, t, corner * corner);
      return Splat(2) * ratio * ratio;
    }
    default:
      return one / hn::Max(t, Splat(1e-20F));
  }
}

// 1 - s / t, where s minimises (s - t)^2 / 2 + strength phi(s) for a convex phi.
HWY_INLINE Floats ShareLost(const Potential& potential, Floats t, Floats strength) {
  using enum Potential::Kind;
  const Floats one = Splat(1);
  switch (potential.kind) {
    case kAbsolute:
      return strength / hn::Max(hn::Max(t, strength), Splat(1e-30F));
    case kHuber:
      return strength / hn::Max(t, one + strength);
    case kSmoothAbsolute: {
      const Floats half = (t - one - strength) * Splat(0.5F);
      return strength / (one + strength + half + hn::Sqrt(hn::MulAdd(half, half, t)));
    }
    case kCharbonnier: {
      // s + 2 strength s / sqrt(1 + s^2) is concave, so Newton's method rises to t from below.
      const Floats twice = strength + strength;
      Floats s = hn::Max(t / (one + twice), t - twice);
      Floats cosine = one / hn::Sqrt(hn::MulAdd(s, s, one));
      for (int round = 0; round < 5; ++round) {
        const Floats pull = twice * cosine;
        s = s + (t - hn::MulAdd(pull, s, s)) / hn::MulAdd(pull * cosine, cosine, one);
        cosine = one / hn::Sqrt(hn::MulAdd(s, s, one));
      }
      return twice * cosine / hn::MulAdd(twice, cosine, one);
    }
    default:
      return strength / (one + strength);
  }
}

}  // namespace gibbs::variational::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

// Finite differences with Neumann borders. Divergence is exactly minus the adjoint of Gradient.
#if defined(GIBBS_CORE_STENCILS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef GIBBS_CORE_STENCILS_INL_H
#undef GIBBS_CORE_STENCILS_INL_H
#else
#define GIBBS_CORE_STENCILS_INL_H
#endif

#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::HWY_NAMESPACE {

// A two-component vector at each lane's pixel.
struct Field {
  Floats x;
  Floats y;
};

// Forward differences, zero across the right border. In the last row, pass `row` as `below`.
HWY_INLINE Field Gradient(const float* row, const float* below, int x, int width) {
  const Floats centre = Load(row + x);
  return {ZeroFrom(width - 1, x, Load(row + x + 1) - centre),
          ZeroFrom(width, x, Load(below + x) - centre)};
}

// Backward differences of a field that is zero wherever Gradient is, and in its padding. In the
// first row, `y_above` is a row of zeros.
HWY_INLINE Floats Divergence(const float* x_row, const float* y_row, const float* y_above, int x) {
  return (Load(x_row + x) - Load(x_row + x - 1)) + (Load(y_row + x) - Load(y_above + x));
}

}  // namespace gibbs::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

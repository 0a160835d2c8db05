// Gradients of images and volumes alike.
#if defined(GIBBS_MOTION_GRADIENTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef GIBBS_MOTION_GRADIENTS_INL_H
#undef GIBBS_MOTION_GRADIENTS_INL_H
#else
#define GIBBS_MOTION_GRADIENTS_INL_H
#endif

#include <array>

#include "engine/core/planes.h"
#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::motion::HWY_NAMESPACE {

GIBBS_USE_SIMD_VOCABULARY;

// Whether a row has neighbours on all sides.
HWY_INLINE bool IsInnerRow(Extent extent, int y, int z) {
  return y > 0 && y + 1 < extent.height && (extent.depth == 1 || (z > 0 && z + 1 < extent.depth));
}

// Zeroes the first column, and the last and those beyond.
HWY_INLINE Floats InnerColumns(int width, int x, Floats values) {
  return ZeroFrom(width - 1, x, x > 0 ? values : values - ZeroFrom(1, x, values));
}

// Central differences in an inner row of one channel.
template <int kDimensions>
HWY_INLINE std::array<Floats, kDimensions> CentralGradient(const Image& grey, int row, int x) {
  const float* own = grey.Row(row) + x;
  const std::array<ptrdiff_t, 3> strides = {1, grey.stride(), grey.stride() * grey.extent().height};
  std::array<Floats, kDimensions> gradient;
  for (int axis = 0; axis < kDimensions; ++axis)
    gradient[axis] = (Load(own + strides[axis]) - Load(own - strides[axis])) * Splat(0.5F);
  return gradient;
}

}  // namespace gibbs::motion::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

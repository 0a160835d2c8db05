// Derivatives for matching images.
#if defined(GIBBS_MOTION_SLOPES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef GIBBS_MOTION_SLOPES_INL_H
#undef GIBBS_MOTION_SLOPES_INL_H
#else
#define GIBBS_MOTION_SLOPES_INL_H
#endif

#include "engine/core/planes.h"
#include "engine/core/simd-inl.h"
#include "engine/core/stencils-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::motion::HWY_NAMESPACE {

GIBBS_USE_SIMD_VOCABULARY;

// Central differences; zero across the first and last columns, and halved across such rows.
HWY_INLINE Field CentralSlope(const Image& image, int row, int channel, int x) {
  const float* own = image.Row(row, channel) + x;
  const Floats across = (Load(own + 1) - Load(own - 1)) * Splat(0.5F);
  const Floats down = Load(image.Row(std::min(row + 1, image.rows() - 1), channel) + x) -
                      Load(image.Row(std::max(row - 1, 0), channel) + x);
  return {ZeroFrom(image.width() - 1, x, across - ZeroFrom(1, x, across)), down * Splat(0.5F)};
}

// 1 where a pixel and its four neighbours are in the image and have `inside` 1.
HWY_INLINE Floats InsideWithNeighbors(const Image& inside, int row, int x) {
  if (row == 0 || row + 1 == inside.rows()) return Splat(0);
  const float* own = inside.Row(row) + x;
  return ZeroFrom(inside.width(), x,
                  Load(own - 1) * Load(own + 1) * Load(inside.Row(row - 1) + x) *
                      Load(inside.Row(row + 1) + x));
}

}  // namespace gibbs::motion::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#include "engine/restoration/blocks/nonlocal.h"

#include <array>
#include <span>

#include "engine/core/cancellation.h"
#include "engine/core/tiles.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/restoration/blocks/nonlocal.cc"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::restoration::HWY_NAMESPACE {

GIBBS_USE_SIMD_VOCABULARY;

namespace {

// A weight is (1 - d / kCutoff)^4, near exp(-4 d / kCutoff), for a sum d of nine squares.
constexpr float kCutoff = 13;
// With this many equal repeats, their mean counts as much as the estimate.
constexpr float kRepeatsForHalf = 8;

struct Sums {
  Floats values;
  Floats weights;
  Floats squared_weights;
  Floats per_cutoff;
};

enum Plane { kEstimate, kNoisy, kPlanes };

// Adds the pixels `shift` elements away to the sums of a column of vectors that starts at `own`.
HWY_INLINE void AddShifted(const float* own, ptrdiff_t shift, ptrdiff_t stride,
                           std::span<Sums> column) {
  const ptrdiff_t pitch = kPlanes * stride;
  const auto distance = [shift](const float* at) HWY_ATTR {
    Floats sum = Splat(0);
    for (const int dx : {-1, 0, 1}) {
      const Floats difference = Load(at + dx) - Load(at + dx + shift);
      sum = hn::MulAdd(difference, difference, sum);
    }
    return sum;
  };
  Floats above = distance(own - pitch);
  Floats here = distance(own);
  for (Sums& sums : column) {
    const Floats below = distance(own + pitch);
    Floats weight =
        hn::Max(hn::NegMulAdd(above + here + below, sums.per_cutoff, Splat(1)), Splat(0));
    weight = weight * weight;
    weight = weight * weight;
    sums.values = hn::MulAdd(weight, Load(own + kNoisy * stride + shift), sums.values);
    sums.weights = sums.weights + weight;
    sums.squared_weights = hn::MulAdd(weight, weight, sums.squared_weights);
    above = here;
    here = below;
    own += pitch;
  }
}

}  // namespace

void RefineTile(const Image& noisy, const Image& estimate, const Image& gains, int radius,
                Tile tile, Image& refined) {
  constexpr int kRowsAtOnce = 34;  // Their windows stay in the first-level cache.
  const int margin = radius + 1;
  Image scratch({RoundUp(tile.size.width, kFloatLanes) + 2 * margin, tile.size.height + 2 * margin},
                kPlanes);
  CopyMirrored(estimate, 0, tile, margin, scratch, kEstimate);
  CopyMirrored(noisy, 0, tile, margin, scratch, kNoisy);
  std::array<Sums, kRowsAtOnce> storage;
  for (int top = 0; top < tile.size.height; top += kRowsAtOnce) {
    for (int x = 0; x < tile.size.width; x += kFloatLanes) {
      ThrowIfCancelled();
      const std::span column =
          std::span(storage).first(std::min(kRowsAtOnce, tile.size.height - top));
      for (int y = tile.top + top; Sums & sums : column) {
        const Floats gain =
            gains.empty() ? Splat(1) : hn::Max(Load(gains.Row(y++) + tile.left + x), Splat(1e-6F));
        sums = {Splat(0), Splat(0), Splat(0), Splat(1 / kCutoff) / gain};
      }
      for (int dy = -radius; dy <= radius; ++dy) {
        for (int dx = -radius; dx <= radius; ++dx) {
          AddShifted(scratch.Row(margin + top) + margin + x, dy * kPlanes * scratch.stride() + dx,
                     scratch.stride(), column);
        }
      }
      for (int y = top; const auto [values, weights, squared_weights, per_cutoff] : column) {
        const Floats own = Load(scratch.Row(margin + y) + margin + x);
        const Floats repeats = weights * weights / squared_weights;
        std::array<float, kFloatLanes> result;
        Store(hn::MulAdd(repeats / (repeats + Splat(kRepeatsForHalf)), values / weights - own, own),
              result.data());
        std::copy_n(result.begin(), std::min(kFloatLanes, tile.size.width - x),
                    refined.Row(tile.top + y++) + tile.left + x);
      }
    }
  }
}

}  // namespace gibbs::restoration::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::restoration {

HWY_EXPORT(RefineTile);

Image RefineByRepeats(const Image& noisy, const Image& estimate, const Image& gains, int radius) {
  Image refined(noisy.extent(), 1);
  SumOverTiles(noisy.extent(), [&](Tile tile) {
    HWY_DYNAMIC_DISPATCH(RefineTile)(noisy, estimate, gains, radius, tile, refined);
    return 0.0;
  });
  return refined;
}

}  // namespace gibbs::restoration
#endif

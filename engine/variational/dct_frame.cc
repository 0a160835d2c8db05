#include "engine/variational/dct_frame.h"

#include <utility>

#include "engine/core/cancellation.h"
#include "engine/core/tiles.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/variational/dct_frame.cc"
#include <hwy/foreach_target.h>

#include "engine/variational/dct-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::HWY_NAMESPACE {
namespace {

// Each lane follows one column of blocks down a tile. A row is transformed across once for all the
// blocks that hold it, and transformed back once they have all been added up.
template <int kSize, bool kPiloted>
class BlockColumn {
  using Ring = std::array<Line<kSize>, kSize>;  // By row modulo kSize, then horizontal frequency.

 public:
  // `strength` is lambda with a pilot, and else the square of the threshold.
  explicit BlockColumn(float strength) : strength_(strength) {}

  void Clear() {
    for (Line<kSize>& line : sums_) line.fill(Splat(0));
    weights_.fill(Splat(0));
  }

  HWY_INLINE void Enter(int row, const float* values, const float* pilot) {
    values_[row % kSize] = Across(values);
    if constexpr (kPiloted) pilot_[row % kSize] = Across(pilot);
  }

  // Shrinks the block that starts at row `top`. With a pilot, returns twice its minimum.
  HWY_INLINE Floats Shrink(unsigned top) {
    const Floats strength = Splat(strength_);
    Floats total = Splat(0);  // That, or the number of coefficients kept.
    for (int u = 0; u < kSize; ++u) {
      Line<kSize> line = Down(values_, top, u);
      const Line<kSize> pilot = kPiloted ? Down(pilot_, top, u) : line;
      Floats own = Splat(0);
#pragma GCC unroll 16
      for (int v = 0; v < kSize; ++v) {
        if (v == 0 && u == 0) continue;
        const Floats power = pilot[v] * pilot[v];
        if constexpr (kPiloted) {
          const Floats lost = strength / (power + strength) * line[v];
          own = hn::MulAdd(lost, line[v], own);
          line[v] = line[v] - lost;
        } else {
          own = own + hn::IfThenElseZero(power > strength, Splat(1));
          line[v] = hn::IfThenElseZero(power > strength, line[v]);
        }
      }
      total = total + own;
      shrunk_[u] = InverseDct<kSize>(line);
    }
    const Floats weight = kPiloted ? Splat(1) : Splat(1) / (total + Splat(2));
    for (int y = 0; y < kSize; ++y) {
      Line<kSize>& sums = sums_[(top + y) % kSize];
#pragma GCC unroll 16
      for (int u = 0; u < kSize; ++u) sums[u] = hn::MulAdd(weight, shrunk_[u][y], sums[u]);
      weights_[(top + y) % kSize] = weights_[(top + y) % kSize] + weight;
    }
    return total;
  }

  // Adds a finished row of the blocks to the pixels that they cover.
  HWY_INLINE void Leave(int row, float* sums, float* weights) {
    Scatter(InverseDct<kSize>(sums_[row % kSize]), sums);
    sums_[row % kSize].fill(Splat(0));
    Line<kSize> level;
    level.fill(std::exchange(weights_[row % kSize], Splat(0)));
    if (!kPiloted) Scatter(level, weights);
  }

 private:
  static constexpr int kReach = RoundUp(kSize - 1, kFloatLanes);

  static HWY_INLINE Line<kSize> Across(const float* values) {
    Line<kSize> line;
#pragma GCC unroll 16
    for (int x = 0; x < kSize; ++x) line[x] = Load(values + x);
    return Dct<kSize>(line);
  }

  static HWY_INLINE Line<kSize> Down(const Ring& ring, unsigned top, int u) {
    Line<kSize> line;
#pragma GCC unroll 16
    for (int y = 0; y < kSize; ++y) line[y] = ring[(top + y) % kSize][u];
    return Dct<kSize>(line);
  }

  // to[lane + x] += line[x][lane]. Shifting through zero-padded rows avoids overlapping stores.
  HWY_INLINE void Scatter(const Line<kSize>& line, float* to) {
#pragma GCC unroll 16
    for (int x = 0; x < kSize; ++x) Store(line[x], &padded_[x][kReach]);
    for (int at = 0; at <= kReach; at += kFloatLanes) {
      Floats sum = Load(to + at);
#pragma GCC unroll 16
      for (int x = 0; x < kSize; ++x) sum = sum + Load(&padded_[x][kReach + at - x]);
      Store(sum, to + at);
    }
  }

  float strength_;
  Ring values_;
  Ring pilot_;
  Ring sums_;
  Ring shrunk_;  // By horizontal frequency, then row.
  Line<kSize> weights_;
  alignas(kVectorBytes) std::array<std::array<float, 2 * kReach + kFloatLanes>, kSize> padded_{};
};

template <int kSize, bool kPiloted>
double ShrinkTile(const Image& image, const Image& pilot, float strength, int row_step, Tile tile,
                  Image& result) {
  enum Plane { kValues, kPilot, kSums, kWeights, kPlanes };
  constexpr int kMargin = kSize - 1;
  const int columns = tile.size.width + kMargin;
  Image scratch({RoundUp(columns, kFloatLanes) + RoundUp(kMargin, kFloatLanes),
                 tile.size.height + 2 * kMargin},
                kPlanes);
  CopyMirrored(image, 0, tile, kMargin, scratch, kValues);
  if constexpr (kPiloted) CopyMirrored(pilot, 0, tile, kMargin, scratch, kPilot);

  const auto column = std::make_unique<BlockColumn<kSize, kPiloted>>(strength);
  const float blocks =
      static_cast<float>(kSize * kSize) / static_cast<float>(row_step);  // Over each pixel.
  double energy = 0;
  for (int x = 0; x < columns; x += kFloatLanes) {
    ThrowIfCancelled();
    column->Clear();
    Floats minima = Splat(0);
    for (int row = 0; row < scratch.rows(); ++row) {
      column->Enter(row, scratch.Row(row, kValues) + x, scratch.Row(row, kPilot) + x);
      const int top = row - kMargin;
      if (top < 0) continue;
      const Floats own = (tile.top + top) % row_step == 0 ? column->Shrink(top) : Splat(0);
      // A block's energy belongs to the tile that holds its centre.
      if (top >= kSize / 2 && top < kSize / 2 + tile.size.height) minima = minima + own;
      column->Leave(top, scratch.Row(top, kSums) + x, scratch.Row(top, kWeights) + x);
    }
    energy +=
        SumOf(ZeroFrom(kSize / 2 + tile.size.width, x, minima) - ZeroFrom(kSize / 2, x, minima));
  }
  for (int y = 0; y < tile.size.height; ++y) {
    const float* sums = scratch.Row(kMargin + y, kSums) + kMargin;
    const float* weights = scratch.Row(kMargin + y, kWeights) + kMargin;
    float* HWY_RESTRICT to = result.Row(tile.top + y) + tile.left;

    for (int x = 0; x < tile.size.width; ++x) to[x] = sums[x] / (kPiloted ? blocks : weights[x]);
  }
  return energy / (2 * blocks);
}

}  // namespace

// An empty pilot thresholds.
double ShrinkAnyTile(const Image& image, const Image& pilot, int size, float strength, int row_step,
                     Tile tile, Image& result) {
  const auto threshold = size == 8 ? ShrinkTile<8, false> : ShrinkTile<16, false>;
  return (pilot.empty() ? threshold : ShrinkTile<8, true>)(image, pilot, strength, row_step, tile,
                                                           result);
}

}  // namespace gibbs::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs {

HWY_EXPORT(ShrinkAnyTile);

Image ThresholdInFrame(const Image& image, int size, float threshold, int row_step) {
  Image result(image.extent(), 1);
  SumOverTiles(image.extent(), [&](Tile tile) {
    return HWY_DYNAMIC_DISPATCH(ShrinkAnyTile)(image, Image(), size, threshold * threshold,
                                               row_step, tile, result);
  });
  return result;
}

double ReweightInFrame(const Image& image, const Image& pilot, float lambda, int row_step,
                       Image& result) {
  result = Image(image.extent(), 1);
  return SumOverTiles(image.extent(), [&](Tile tile) {
    return HWY_DYNAMIC_DISPATCH(ShrinkAnyTile)(image, pilot, 8, lambda, row_step, tile, result);
  });
}

}  // namespace gibbs
#endif

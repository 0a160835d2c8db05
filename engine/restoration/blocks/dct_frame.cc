#include "engine/restoration/blocks/dct_frame.h"

#include <utility>

#include "engine/core/cancellation.h"
#include "engine/core/tiles.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/restoration/blocks/dct_frame.cc"
#include <hwy/foreach_target.h>

#include "engine/restoration/blocks/dct-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::restoration::HWY_NAMESPACE {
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
          const Floats lost = strength * hn::ApproximateReciprocal(power + strength) * line[v];
          own = hn::MulAdd(lost, line[v], own);
          line[v] = line[v] - lost;
        } else {
          own = own + hn::IfThenElseZero(power > strength, Splat(1));
          line[v] = hn::IfThenElseZero(power > strength, line[v]);
        }
      }
      total = total + own;
      line = InverseDct<kSize>(line);
#pragma GCC unroll 16
      for (int y = 0; y < kSize; ++y) {
        Floats& sum = sums_[(top + y) % kSize][u];
        kPiloted ? sum = sum + line[y] : shrunk_[u][y] = line[y];
      }
    }
    if (kPiloted) return total;
    const Floats weight = Splat(1) / (total + Splat(2));
    for (int y = 0; y < kSize; ++y) {
      Line<kSize>& sums = sums_[(top + y) % kSize];
#pragma GCC unroll 16
      for (int u = 0; u < kSize; ++u) sums[u] = hn::MulAdd(weight, shrunk_[u][y], sums[u]);
      weights_[(top + y) % kSize] = weights_[(top + y) % kSize] + weight;
    }
    return total;
  }

  // Adds a finished row of the blocks to the pixels that they cover. Their weights stay at their
  // first columns.
  HWY_INLINE void Leave(int row, float* sums, float* weights) {
    Scatter(InverseDct<kSize>(sums_[row % kSize]), sums);
    sums_[row % kSize].fill(Splat(0));
    if (!kPiloted) Store(std::exchange(weights_[row % kSize], Splat(0)), weights);
  }

 private:
  static constexpr int kReach = RoundUp(kSize - 1, kFloatLanes);
  // The lanes' numbers, twice over.
  static constexpr auto kTwice = [] {
    std::array<int32_t, 2 * kFloatLanes> lanes{};
    for (int at = 0; at < 2 * kFloatLanes; ++at) lanes[at] = at % kFloatLanes;
    return lanes;
  }();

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

  // to[lane + x] += line[x][lane]. Each vector is rotated, and what wraps around goes to the next.
  static HWY_INLINE void Scatter(const Line<kSize>& line, float* to) {
    constexpr hn::RebindToSigned<FloatTag> kInts;
    std::array<Floats, kReach / kFloatLanes + 1> sums;
#pragma GCC unroll 16
    for (size_t at = 0; at < sums.size(); ++at) sums[at] = Load(to + at * kFloatLanes);
#pragma GCC unroll 16
    for (int x = 0; x < kSize; ++x) {
      const int at = x / kFloatLanes;
      const int shift = x % kFloatLanes;
      if (shift == 0) {
        sums[at] = sums[at] + line[x];
        continue;
      }
      const auto from = hn::LoadU(kInts, &kTwice[kFloatLanes - shift]);
      const Floats turned = hn::TableLookupLanes(line[x], hn::IndicesFromVec(kFloats, from));
      const Floats wrapped = hn::IfThenElseZero(hn::FirstN(kFloats, shift), turned);
      sums[at] = sums[at] + (turned - wrapped);
      sums[at + 1] = sums[at + 1] + wrapped;
    }
#pragma GCC unroll 16
    for (size_t at = 0; at < sums.size(); ++at) Store(sums[at], to + at * kFloatLanes);
  }

  float strength_;
  Ring values_;
  Ring pilot_;
  Ring sums_;
  Ring shrunk_;  // By horizontal frequency, then row.
  Line<kSize> weights_;
};

template <int kSize, bool kPiloted>
double ShrinkTile(const Image& image, const Image& pilot, float strength, BlockRows rows, Tile tile,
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
      static_cast<float>(kSize * kSize) / static_cast<float>(rows.step);  // Over each pixel.
  double energy = 0;
  for (int x = 0; x < columns; x += kFloatLanes) {
    ThrowIfCancelled();
    column->Clear();
    Floats minima = Splat(0);
    for (int row = 0; row < scratch.rows(); ++row) {
      column->Enter(row, scratch.Row(row, kValues) + x, scratch.Row(row, kPilot) + x);
      const int top = row - kMargin;
      if (top < 0) continue;
      const Floats own =
          (tile.top + top + rows.shift) % rows.step == 0 ? column->Shrink(top) : Splat(0);
      // A block's energy belongs to the tile that holds its centre.
      if (top >= kSize / 2 && top < kSize / 2 + tile.size.height) minima = minima + own;
      column->Leave(top, scratch.Row(top, kSums) + x, scratch.Row(top, kWeights) + x);
    }
    energy +=
        SumOf(ZeroFrom(kSize / 2 + tile.size.width, x, minima) - ZeroFrom(kSize / 2, x, minima));
  }
  for (int y = 0; y < tile.size.height; ++y) {
    const float* sums = scratch.Row(kMargin + y, kSums) + kMargin;
    const float* weights = scratch.Row(kMargin + y, kWeights);
    float* HWY_RESTRICT to = result.Row(tile.top + y) + tile.left;
    for (int x = 0; x < tile.size.width; ++x) {
      float weight = kPiloted ? blocks : weights[x];
      for (int dx = 1; dx < kSize && !kPiloted; ++dx) weight += weights[x + dx];
      to[x] = sums[x] / weight;
    }
  }
  return energy / (2 * blocks);
}

}  // namespace

// An empty pilot thresholds.
double ShrinkAnyTile(const Image& image, const Image& pilot, int size, float strength,
                     BlockRows rows, Tile tile, Image& result) {
  const auto threshold = size == 8 ? ShrinkTile<8, false> : ShrinkTile<16, false>;
  return (pilot.empty() ? threshold : ShrinkTile<8, true>)(image, pilot, strength, rows, tile,
                                                           result);
}

}  // namespace gibbs::restoration::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::restoration {

HWY_EXPORT(ShrinkAnyTile);

Image ThresholdInFrame(const Image& image, int size, float threshold, BlockRows rows) {
  Image result(image.extent(), 1);
  SumOverTiles(image.extent(), [&](Tile tile) {
    return HWY_DYNAMIC_DISPATCH(ShrinkAnyTile)(image, Image(), size, threshold * threshold, rows,
                                               tile, result);
  });
  return result;
}

double ReweightInFrame(const Image& image, const Image& pilot, float lambda, BlockRows rows,
                       Image& result) {
  result = Image(image.extent(), 1);
  return SumOverTiles(image.extent(), [&](Tile tile) {
    return HWY_DYNAMIC_DISPATCH(ShrinkAnyTile)(image, pilot, 8, lambda, rows, tile, result);
  });
}

}  // namespace gibbs::restoration
#endif

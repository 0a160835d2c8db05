#include "engine/restoration/blocks/dct_frame.h"

#include <cmath>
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

// The variance at frequency (u, v) of a block with this side. Larger blocks have frequencies
// between the spectrum's, which take the geometric mean of their neighbours.
float VarianceAt(const Spectrum& spectrum, int side, int u, int v) {
  const auto at = [&](int up_u, int up_v) {
    const auto index = [side](int frequency) {
      return std::min(kSpectrumSide - 1, frequency * kSpectrumSide / side);
    };
    return spectrum[index(v + up_v) * kSpectrumSide + index(u + up_u)];
  };
  if (side == kSpectrumSide) return at(0, 0);
  return std::sqrt(std::sqrt(at(0, 0) * at(1, 1)) * std::sqrt(at(0, 1) * at(1, 0)));
}

// Twice the energies of a vector of blocks.
struct BlockEnergies {
  Floats pilot_data;
  Floats pilot_prior;
  Floats minimum;
};

// Each lane follows one column of blocks down a tile. A row is transformed across once for all the
// blocks that hold it, and transformed back once they have all been added up.
template <int kSize, bool kPiloted>
class BlockColumn {
  using Ring = std::array<Line<kSize>, kSize>;  // By row modulo kSize, then horizontal frequency.

 public:
  // `strength` is lambda with a pilot, and else the square of the threshold.
  BlockColumn(float strength, const Spectrum& spectrum) {
    for (int at = 1; at < kSize * kSize; ++at) {
      strengths_[at] = strength * VarianceAt(spectrum, kSize, at / kSize, at % kSize);
      total_strength_ += strengths_[at];
    }
  }

  void Clear() {
    for (Line<kSize>& line : sums_) line.fill(Splat(0));
    weights_.fill(Splat(0));
  }

  HWY_INLINE void Enter(int row, const float* values, const float* pilot) {
    values_[row % kSize] = Across(values);
    if constexpr (kPiloted) pilot_[row % kSize] = Across(pilot);
  }

  // Shrinks the block that starts at row `top`. Only a pilot gives it energies.
  HWY_INLINE BlockEnergies Shrink(unsigned top, Floats gain) {
    Floats total = Splat(0);  // Twice the minimum, or the number of coefficients kept.
    Floats misfit = Splat(0);
    for (int u = 0; u < kSize; ++u) {
      Line<kSize> line = Down(values_, top, u);
      const Line<kSize> pilot = kPiloted ? Down(pilot_, top, u) : line;
      Floats own = Splat(0);
      Floats own_misfit = Splat(0);
#pragma GCC unroll 16
      for (int v = 0; v < kSize; ++v) {
        if (v == 0 && u == 0) continue;
        const Floats strength = gain * Splat(strengths_[u * kSize + v]);
        const Floats power = pilot[v] * pilot[v];
        if constexpr (kPiloted) {
          // NEON's estimate has only 8 bits.
          const Floats inverse = HWY_ARCH_ARM ? Splat(1) / (power + strength)
                                              : hn::ApproximateReciprocal(power + strength);
          const Floats lost = strength * inverse * line[v];
          own = hn::MulAdd(lost, line[v], own);
          own_misfit = hn::MulAdd(pilot[v] - line[v], pilot[v] - line[v], own_misfit);
          line[v] = line[v] - lost;
        } else {
          own = own + hn::IfThenElseZero(power > strength, Splat(1));
          line[v] = hn::IfThenElseZero(power > strength, line[v]);
        }
      }
      total = total + own;
      misfit = misfit + own_misfit;
      line = InverseDct<kSize>(line);
#pragma GCC unroll 16
      for (int y = 0; y < kSize; ++y) {
        Floats& sum = sums_[(top + y) % kSize][u];
        kPiloted ? sum = sum + line[y] : shrunk_[u][y] = line[y];
      }
    }
    if (kPiloted) return {misfit, gain * Splat(total_strength_), total};
    const Floats weight = Splat(1) / (gain * (total + Splat(2)));
    for (int y = 0; y < kSize; ++y) {
      Line<kSize>& sums = sums_[(top + y) % kSize];
#pragma GCC unroll 16
      for (int u = 0; u < kSize; ++u) sums[u] = hn::MulAdd(weight, shrunk_[u][y], sums[u]);
      weights_[(top + y) % kSize] = weights_[(top + y) % kSize] + weight;
    }
    return {Splat(0), Splat(0), Splat(0)};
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

  std::array<float, size_t{kSize} * kSize> strengths_{};  // By horizontal frequency, then vertical.
  float total_strength_ = 0;
  Ring values_;
  Ring pilot_;
  Ring sums_;
  Ring shrunk_;  // By horizontal frequency, then row.
  Line<kSize> weights_;
};

template <int kSize, bool kPiloted>
Descent ShrinkTile(const Image& image, const Image& pilot, const BlockNoise& noise, float strength,
                   BlockRows rows, Tile tile, Image& result) {
  enum Plane { kValues, kPilot, kGains, kSums, kWeights, kPlanes };
  constexpr int kMargin = kSize - 1;
  const int columns = tile.size.width + kMargin;
  Image scratch({RoundUp(columns, kFloatLanes) + RoundUp(kMargin, kFloatLanes),
                 tile.size.height + 2 * kMargin},
                kPlanes);
  CopyMirrored(image, 0, tile, kMargin, scratch, kValues);
  if constexpr (kPiloted) CopyMirrored(pilot, 0, tile, kMargin, scratch, kPilot);

  const bool varies = !noise.gains.empty();
  // A smaller margin puts the gain of each block's centre at its corner.
  if (varies) CopyMirrored(noise.gains, 0, tile, kMargin - kSize / 2, scratch, kGains);

  const auto column = std::make_unique<BlockColumn<kSize, kPiloted>>(strength, noise.spectrum);
  const float blocks =
      static_cast<float>(kSize * kSize) / static_cast<float>(rows.step);  // Over each pixel.
  Descent energy;
  for (int x = 0; x < columns; x += kFloatLanes) {
    ThrowIfCancelled();
    column->Clear();
    BlockEnergies sums{Splat(0), Splat(0), Splat(0)};
    for (int row = 0; row < scratch.rows(); ++row) {
      column->Enter(row, scratch.Row(row, kValues) + x, scratch.Row(row, kPilot) + x);
      const int top = row - kMargin;
      if (top < 0) continue;
      if ((tile.top + top + rows.shift) % rows.step == 0) {
        const BlockEnergies own =
            column->Shrink(top, varies ? Load(scratch.Row(top, kGains) + x) : Splat(1));
        // A block's energy belongs to the tile that holds its centre.
        if (top >= kSize / 2 && top < kSize / 2 + tile.size.height)
          sums = {sums.pilot_data + own.pilot_data, sums.pilot_prior + own.pilot_prior,
                  sums.minimum + own.minimum};
      }
      column->Leave(top, scratch.Row(top, kSums) + x, scratch.Row(top, kWeights) + x);
    }
    const auto inside = [&](Floats lanes) HWY_ATTR {
      return SumOf(ZeroFrom(kSize / 2 + tile.size.width, x, lanes) - ZeroFrom(kSize / 2, x, lanes));
    };
    energy.Add({.start = {inside(sums.pilot_data), inside(sums.pilot_prior)},
                .end = {0, inside(sums.minimum)}},
               1 / (2 * blocks));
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
  return energy;
}

}  // namespace

// An empty pilot thresholds.
Descent ShrinkAnyTile(const Image& image, const Image& pilot, const BlockNoise& noise, int size,
                      float strength, BlockRows rows, Tile tile, Image& result) {
  const auto threshold = size == 8 ? ShrinkTile<8, false> : ShrinkTile<16, false>;
  return (pilot.empty() ? threshold : ShrinkTile<8, true>)(image, pilot, noise, strength, rows,
                                                           tile, result);
}

// `caps` has the most that each coefficient's square may cost.
double TruncatedEnergyOfTile(const Image& image, const Spectrum& caps, Tile tile) {
  constexpr int kSize = kSpectrumSide;
  const int width = RoundUp(tile.size.width + kSize, kFloatLanes);
  Image strip({width + kFloatLanes, kSize}, 1);
  double energy = 0;
  for (int top = tile.top; top < tile.top + tile.size.height; top += kSize) {
    CopyMirrored(image, 0, {tile.left - kSize / 2, top}, 0, strip, 0);
    Line<kSize> line;
    for (int x = 0; x < width; x += kFloatLanes) {
      for (int y = 0; y < kSize; ++y) line[y] = Load(strip.Row(y) + x);
      line = Dct<kSize>(line);
      for (int v = 0; v < kSize; ++v) Store(line[v], strip.Row(v) + x);
    }
    Floats total = Splat(0);
    for (int x = 0; x < tile.size.width; x += kFloatLanes) {
      Floats sum = Splat(0);
      for (int v = 0; v < kSize; ++v) {
        for (int dx = 0; dx < kSize; ++dx) line[dx] = Load(strip.Row(v) + x + dx);
        line = Dct<kSize>(line);
        for (int u = 0; u < kSize; ++u)
          sum = sum + hn::Min(line[u] * line[u], Splat(caps[v * kSize + u]));
      }
      total = total + ZeroFrom(tile.size.width, x, sum);
    }
    energy += double{SumOf(total)} * std::min(kSize, tile.top + tile.size.height - top);
  }
  return energy / (2 * kSize * kSize);
}

}  // namespace gibbs::restoration::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::restoration {

HWY_EXPORT(ShrinkAnyTile);
HWY_EXPORT(TruncatedEnergyOfTile);

Image ThresholdInFrame(const Image& image, int size, float threshold, BlockRows rows,
                       const BlockNoise& noise) {
  Image result(image.extent(), 1);
  DescendByTiles(image.extent(), [&](Tile tile) {
    return HWY_DYNAMIC_DISPATCH(ShrinkAnyTile)(image, Image(), noise, size, threshold * threshold,
                                               rows, tile, result);
  });
  return result;
}

Descent ReweightInFrame(const Image& image, const Image& pilot, float lambda, BlockRows rows,
                        Image& result, const BlockNoise& noise) {
  result = Image(image.extent(), 1);
  return DescendByTiles(image.extent(), [&](Tile tile) {
    return HWY_DYNAMIC_DISPATCH(ShrinkAnyTile)(image, pilot, noise, 8, lambda, rows, tile, result);
  });
}

double TruncatedEnergy(const Image& image, float threshold, const Spectrum& spectrum) {
  Spectrum caps{};  // The mean is free.
  for (size_t at = 1; at < caps.size(); ++at) caps[at] = threshold * threshold * spectrum[at];
  return SumOverTiles(image.extent(), [&](Tile tile) {
    return HWY_DYNAMIC_DISPATCH(TruncatedEnergyOfTile)(image, caps, tile);
  });
}

}  // namespace gibbs::restoration
#endif

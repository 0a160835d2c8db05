#include "engine/restoration/noise/cells.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "engine/core/arithmetic.h"
#include "engine/core/quantile.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/restoration/noise/cells.cc"
#include <hwy/foreach_target.h>

#include "engine/restoration/blocks/dct-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::restoration::HWY_NAMESPACE {
namespace {

constexpr int kSide = kSpectrumSide;
constexpr int kSize = kSide * kSide;
using Block = std::array<Floats, kSize>;

// How often the more frequent of the least and the greatest value occurs.
HWY_INLINE Floats CountTies(const Block& block) {
  Floats least = block[0];
  Floats greatest = block[0];
  for (const Floats& value : block) {
    least = hn::Min(least, value);
    greatest = hn::Max(greatest, value);
  }
  Floats low = Splat(0);
  Floats high = Splat(0);
  for (const Floats& value : block) {
    low = low + hn::IfThenElseZero(value == least, Splat(1));
    high = high + hn::IfThenElseZero(value == greatest, Splat(1));
  }
  return hn::Max(low, high);
}

HWY_INLINE void TransformBlock(Block& block) {
  const Floats offset = block[0];  // Taken out, so that a flat block gives exact zeros.
  for (Floats& value : block) value = value - offset;
  for (const int step : {1, kSide}) {
    for (int line = 0; line < kSide; ++line) {
      Floats* first = &block[line * kSide / step];
      Line<kSide> values;
      for (ptrdiff_t at = 0; at < kSide; ++at) values[at] = first[at * step];
      values = Dct<kSide>(values);
      for (ptrdiff_t at = 0; at < kSide; ++at) first[at * step] = values[at];
    }
  }
  block[0] = hn::MulAdd(offset, Splat(kSide), block[0]);
}

}  // namespace

// Each lane takes one cell.
void MeasureCells(const Image& values, int channel, Image& power) {
  constexpr Subband kCoarse{1, 5};

  const Floats per_coarse = Splat(1 / static_cast<float>(kCoarse.Count()));
  for (int x = 0; x < values.width(); x += kFloatLanes) {
    Block block;
    for (int at = 0; at < kSize; ++at) block[at] = Load(values.Row(at, channel) + x);
    Store(CountTies(block), power.Row(Cells::kTies) + x);
    TransformBlock(block);
    Store(block[0] / Splat(kSide), power.Row(Cells::kMean) + x);
    Floats coarse = Splat(0);
    for (int at = 1; at < kSize; ++at) {
      Store(block[at] * block[at], power.Row(at) + x);
      if (kCoarse.Has(at)) coarse = hn::MulAdd(block[at], block[at], coarse);
    }
    Store(hn::Sqrt(coarse * per_coarse), power.Row(Cells::kDetail) + x);
  }
}

}  // namespace gibbs::restoration::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::restoration {
namespace {

HWY_EXPORT(MeasureCells);

constexpr int kSide = kSpectrumSide;
constexpr int kSize = kSide * kSide;
constexpr int kFewestCells = 512;
constexpr int kMostCells = 2048;

// Calls `use(index, value)` with the sums over `reduction` pixels a side.
template <class Use>
void ForEachInCell(const Image& image, int channel, Point corner, int reduction, Use use) {
  for (int y = 0; y < kSide; ++y) {
    const float* row = image.Row(corner.y + y * reduction, channel) + corner.x;
    for (int x = 0; x < kSide; ++x) {
      float sum = row[ptrdiff_t{x} * reduction];
      for (int dy = 0; dy < reduction && reduction > 1; ++dy) {
        const float* part = row + dy * image.stride() * image.channels() + ptrdiff_t{x} * reduction;
        for (int dx = dy == 0 ? 1 : 0; dx < reduction; ++dx) sum += part[dx];
      }
      use(y * kSide + x, sum);
    }
  }
}

}  // namespace

int Subband::Count() const {
  int count = 0;
  for (int at = 0; at < kSize; ++at) count += Has(at) ? 1 : 0;
  return count;
}

float Subband::MeanOf(const Spectrum& spectrum) const {
  float sum = 0;
  for (int at = 0; at < kSize; ++at) sum += Has(at) ? spectrum[at] : 0;
  return sum / static_cast<float>(Count());
}

CellValues CellValues::Of(const Image& image, const Image& weights, double unit, int reduction) {
  const Extent extent = image.extent();
  const int side = kSide * reduction;
  const int64_t room = int64_t{extent.width / side} * (extent.height / side) * extent.depth;
  if (room == 0) return {};
  // Coarser scales cost more for each cell, and matter less.
  const int count =
      static_cast<int>(std::clamp<int64_t>(room, kFewestCells, kMostCells)) / reduction;
  CellValues cells{.values = {{count, kSize}, image.channels()},
                   .known = weights.empty() ? Image() : Image({count, 1}, weights.channels()),
                   .enough = room >= kEnough};
  const int64_t down = extent.height - side + 1;
  const auto scale = static_cast<float>(1 / (unit * reduction * reduction));
  constexpr int kAtOnce = kVectorBytes / sizeof(float);  // Threads then share no cache line.
  ParallelFor(DivideRoundingUp(count, kAtOnce), [&](int batch) {
    for (int cell = batch * kAtOnce; cell < std::min(count, (batch + 1) * kAtOnce); ++cell) {
      // Evenly spread rows, and columns by the golden ratio, so no pattern of the image is
      // favoured.
      const int64_t line = (2 * cell + 1) * down * extent.depth / (int64_t{2} * count);
      const Point corner{
          static_cast<int>(std::fmod(cell * std::numbers::phi, 1.0) * (extent.width - side + 1)),
          static_cast<int>(line / down * extent.height + line % down)};
      for (int channel = 0; channel < image.channels(); ++channel) {
        ForEachInCell(image, channel, corner, reduction, [&](int at, float sum) {
          cells.values.Row(at, channel)[cell] = scale * sum;
        });
      }
      for (int channel = 0; channel < weights.channels(); ++channel) {
        float& known = cells.known.Row(0, channel)[cell];
        ForEachInCell(weights, channel, corner, reduction,
                      [&](int /*at*/, float sum) { known += sum; });
        known /= static_cast<float>(side * side);
      }
    }
  });
  return cells;
}

Cells::Cells(const Image& values, int channel) : power_({values.width(), kRows}, 1) {
  HWY_DYNAMIC_DISPATCH(MeasureCells)(values, channel, power_);
}

std::vector<float> Cells::Whitened(Subband subband, const Spectrum& spectrum, int parity) const {
  Image sum({size(), 1}, 1);
  int count = 0;
  for (int at = 1; at < kSize; ++at) {
    if (!subband.Has(at) || (at / kSide + at % kSide) % 2 == 1 - parity) continue;
    BlendRow(Power(at), {1 / spectrum[at], 1}, size(), sum.Row(0));
    ++count;
  }
  Scale(sum, 1.0 / count);
  return {sum.Row(0), sum.Row(0) + size()};
}

std::vector<int> Least(std::vector<int> among, const std::vector<float>& keys, size_t count) {
  if (count >= among.size()) return among;
  std::ranges::nth_element(among, among.begin() + static_cast<ptrdiff_t>(count), {},
                           [&](int cell) { return keys[cell]; });
  among.resize(count);
  return among;
}

float QuantileAmong(const std::vector<int>& among, const std::vector<float>& values, double share) {
  std::vector<float> own(among.size());
  std::ranges::transform(among, own.begin(), [&](int cell) { return values[cell]; });
  return Quantile(own, share);
}

}  // namespace gibbs::restoration
#endif

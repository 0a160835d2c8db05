#include "engine/restoration/learnt/layers.h"

#include <array>
#include <utility>

#include "engine/core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/restoration/learnt/layers.cc"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::restoration::HWY_NAMESPACE {

GIBBS_USE_SIMD_VOCABULARY;

namespace {

// Blocks or pixels that share each load of a weight, and those of them whose sums fit in registers.
constexpr int kBatch = 12;
constexpr int kRowsAtOnce = kFloatLanes == 16 ? kBatch : kBatch / 2;

// Winograd's algorithm makes kBlock outputs from kSpan inputs, along each axis.
constexpr int kBlock = 4;
constexpr int kSpan = 6;
constexpr int kPlaces = kSpan * kSpan;
using Span = std::array<Floats, kSpan>;

HWY_INLINE Floats LoadHalves(const uint16_t* from) {
  const hn::Rebind<hwy::float16_t, FloatTag> halves;
  return hn::PromoteTo(kFloats, hn::LoadU(halves, reinterpret_cast<const hwy::float16_t*>(from)));
}

// A polynomial's values at 0, 1, -1, 2, -2 and infinity, over the factors of interpolation.
HWY_INLINE Span TransformTaps(Floats a, Floats b, Floats c) {
  const Floats near = (a + c) * Splat(-1.0F / 6);
  const Floats far = hn::MulAdd(a, Splat(1.0F / 24), c * Splat(1.0F / 6));
  return {a * Splat(0.25F),
          hn::NegMulAdd(b, Splat(1.0F / 6), near),
          hn::MulAdd(b, Splat(1.0F / 6), near),
          hn::MulAdd(b, Splat(1.0F / 12), far),
          hn::NegMulAdd(b, Splat(1.0F / 12), far),
          c};
}

HWY_INLINE Span TransformInputs(const Span& in) {
  const Floats near_even = hn::NegMulAdd(Splat(4), in[2], in[4]);
  const Floats near_odd = hn::NegMulAdd(Splat(4), in[1], in[3]);
  const Floats far_even = in[4] - in[2];
  const Floats far_odd = in[3] - in[1];
  return {hn::MulAdd(Splat(4), in[0] - in[2], far_even),
          near_even + near_odd,
          near_even - near_odd,
          hn::MulAdd(Splat(2), far_odd, far_even),
          hn::NegMulAdd(Splat(2), far_odd, far_even),
          hn::NegMulAdd(Splat(4), far_odd, in[5] - in[3])};
}

HWY_INLINE std::array<Floats, kBlock> TransformProducts(const Span& in) {
  const Floats near_even = in[1] + in[2];
  const Floats near_odd = in[1] - in[2];
  const Floats far_even = in[3] + in[4];
  const Floats far_odd = in[3] - in[4];
  return {in[0] + near_even + far_even, hn::MulAdd(Splat(2), far_odd, near_odd),
          hn::MulAdd(Splat(4), far_even, near_even),
          hn::MulAdd(Splat(8), far_odd, near_odd + in[5])};
}

HWY_INLINE Span LoadSpan(const float* from, ptrdiff_t step) {
  return {Load(from),
          Load(from + step),
          Load(from + 2 * step),
          Load(from + 3 * step),
          Load(from + 4 * step),
          Load(from + 5 * step)};
}

// kVectors vectors of columns of kRowsAtOnce rows of the product below.
template <int kVectors, int kInputs>
HWY_INLINE void MultiplyPanel(const float* rows, const float* matrix, int outputs, float* product) {
  std::array<std::array<Floats, kVectors>, kRowsAtOnce> sums;
#pragma GCC unroll 12
  for (auto& row : sums) row.fill(Splat(0));
#pragma GCC unroll 1
  for (int input = 0; input < kInputs; ++input, matrix += outputs) {
    std::array<Floats, kVectors> weights;
    for (int vector = 0; vector < kVectors; ++vector)
      weights[vector] = Load(matrix + vector * kFloatLanes);
#pragma GCC unroll 12
    for (int row = 0; row < kRowsAtOnce; ++row) {
      const Floats value = Splat(rows[row * kInputs + input]);
      for (int vector = 0; vector < kVectors; ++vector)
        sums[row][vector] = hn::MulAdd(value, weights[vector], sums[row][vector]);
    }
  }
#pragma GCC unroll 12
  for (int row = 0; row < kRowsAtOnce; ++row) {
    for (int vector = 0; vector < kVectors; ++vector)
      Store(sums[row][vector], product + row * outputs + vector * kFloatLanes);
  }
}

// kBatch rows of kInputs values, times a matrix of `outputs` columns. All are dense.
template <int kInputs>
HWY_NOINLINE void MultiplyBatch(const float* rows, const float* matrix, int outputs,
                                float* product) {
  for (int row = 0; row < kBatch; row += kRowsAtOnce) {
    const float* own = rows + row * kInputs;
    if (outputs == kFloatLanes)
      MultiplyPanel<1, kInputs>(own, matrix, outputs, product + row * outputs);
    for (int column = 0; column + 2 * kFloatLanes <= outputs; column += 2 * kFloatLanes)
      MultiplyPanel<2, kInputs>(own, matrix + column, outputs, product + row * outputs + column);
  }
}

// A constant count of inputs lets one register address all rows.
auto ChooseMultiply(int inputs) {
  if (inputs <= 32) return inputs == 16 ? MultiplyBatch<16> : MultiplyBatch<32>;
  return inputs == 64 ? MultiplyBatch<64> : inputs == 128 ? MultiplyBatch<128> : MultiplyBatch<256>;
}

// The inputs around one block, into its row of each place. Places lie `step` apart.
HWY_NOINLINE void ScatterBlock(const FeatureMap& from, Point corner, ptrdiff_t step, float* row) {
  const ptrdiff_t across = from.pixel_step();
  const ptrdiff_t down = from.row_step();
  const float* first = from.At(corner.y - 1, corner.x - 1);
  for (int channel = 0, channels = from.channels(); channel < channels; channel += kFloatLanes) {
    std::array<Span, kSpan> lines;
#pragma GCC unroll 6
    for (int y = 0; y < kSpan; ++y)
      lines[y] = TransformInputs(LoadSpan(first + y * down + channel, across));
#pragma GCC unroll 6
    for (int x = 0; x < kSpan; ++x) {
      const Span column = TransformInputs(
          {lines[0][x], lines[1][x], lines[2][x], lines[3][x], lines[4][x], lines[5][x]});
#pragma GCC unroll 6
      for (int y = 0; y < kSpan; ++y) Store(column[y], row + (y * kSpan + x) * step + channel);
    }
  }
}

// And the block's outputs, from its row of each place's product.
HWY_NOINLINE void GatherBlock(const float* row, ptrdiff_t step, LayerEnd end, Point corner,
                              const FeatureMap& to) {
  const int width = to.extent().width - corner.x;
  const int height = to.extent().height - corner.y;
  const ptrdiff_t across = to.pixel_step();
  const ptrdiff_t down = to.row_step();
  float* first = to.At(corner.y, corner.x);
  for (int channel = 0, channels = to.channels(); channel < channels; channel += kFloatLanes) {
    std::array<std::array<Floats, kBlock>, kSpan> columns;
#pragma GCC unroll 6
    for (int x = 0; x < kSpan; ++x)
      columns[x] = TransformProducts(LoadSpan(row + x * step + channel, kSpan * step));
#pragma GCC unroll 4
    for (int y = 0; y < kBlock; ++y) {
      const std::array line = TransformProducts({columns[0][y], columns[1][y], columns[2][y],
                                                 columns[3][y], columns[4][y], columns[5][y]});
#pragma GCC unroll 4
      for (int x = 0; x < kBlock; ++x) {
        if (x >= width || y >= height) continue;
        float* at = first + y * down + x * across + channel;
        Store(end == LayerEnd::kAdd       ? line[x] + Load(at)
              : end == LayerEnd::kRectify ? hn::ZeroIfNegative(line[x])
                                          : line[x],
              at);
      }
    }
  }
}

// Calls `use(places, count)` in parallel for each batch of a grid's places, which are `spacing`
// apart and in raster order. A short batch is filled up with its last place.
template <class Use>
void ForEachBatch(Extent grid, int spacing, int batches_per_task, Use use) {
  const int total = static_cast<int>(grid.pixels());
  const int task_size = batches_per_task * kBatch;
  ParallelFor(DivideRoundingUp(total, task_size), [&](int task) {
    for (int first = task * task_size; first < std::min(total, (task + 1) * task_size);
         first += kBatch) {
      std::array<Point, kBatch> places;
      for (int index = 0; index < kBatch; ++index) {
        const int at = std::min(first + index, total - 1);
        places[index] = {spacing * (at % grid.width), spacing * (at / grid.width)};
      }
      use(places, std::min(kBatch, total - first));
    }
  });
}

HWY_INLINE void CopyVectors(const float* from, int count, float* to) {
  for (int at = 0; at < count; at += kFloatLanes) Store(Load(from + at), to + at);
}

void Widen(const uint16_t* halves, int count, float* values) {
  for (int at = 0; at < count; at += kFloatLanes) Store(LoadHalves(halves + at), values + at);
}

// From 9 matrices of `size` entries to kPlaces.
void TransformWeights(const uint16_t* halves, ptrdiff_t size, float* matrices) {
  for (ptrdiff_t at = 0; at < size; at += kFloatLanes) {
    std::array<Span, 3> lines;
    for (int y = 0; y < 3; ++y) {
      const uint16_t* taps = halves + 3 * size * y + at;
      lines[y] =
          TransformTaps(LoadHalves(taps), LoadHalves(taps + size), LoadHalves(taps + 2 * size));
    }
    for (int x = 0; x < kSpan; ++x) {
      const Span column = TransformTaps(lines[0][x], lines[1][x], lines[2][x]);
      for (int y = 0; y < kSpan; ++y) Store(column[y], matrices + (y * kSpan + x) * size + at);
    }
  }
}

using PixelBatch = std::array<float, size_t{4} * kBatch * kMostFeatures>;

}  // namespace

void ConvolveLayer(const uint16_t* weights, float* matrices, const FeatureMap& from, LayerEnd end,
                   const FeatureMap& to) {
  const int inputs = from.channels();
  const int outputs = to.channels();
  const ptrdiff_t size = ptrdiff_t{inputs} * outputs;
  TransformWeights(weights, size, matrices);
  // One vector more keeps the places out of each other's cache sets.
  const ptrdiff_t step = kBatch * std::max(inputs, outputs) + 16;
  const auto multiply = ChooseMultiply(inputs);
  const Extent blocks{DivideRoundingUp(to.extent().width, kBlock),
                      DivideRoundingUp(to.extent().height, kBlock)};
  ForEachBatch(blocks, kBlock, 2, [&](const std::array<Point, kBatch>& corners, int count) {
    // Each place's product takes the room of the inputs of the place before.
    alignas(kVectorBytes) std::array<float, size_t{kPlaces + 1} * (kBatch * kMostFeatures + 16)>
        room;
    float* const products = room.data();
    for (int index = 0; index < kBatch; ++index)
      ScatterBlock(from, corners[index], step, products + step + index * inputs);
    for (int place = 0; place < kPlaces; ++place)
      multiply(products + (place + 1) * step, matrices + place * size, outputs,
               products + place * step);
    for (int index = 0; index < count; ++index)
      GatherBlock(products + index * outputs, step, end, corners[index], to);
  });
}

void HalveLayer(const uint16_t* weights, float* matrix, const FeatureMap& from,
                const FeatureMap& to) {
  const int pair = 2 * from.channels();
  const int outputs = to.channels();
  Widen(weights, 2 * pair * outputs, matrix);
  const auto multiply = ChooseMultiply(2 * pair);
  ForEachBatch(to.extent(), 1, 16,
               [&](const std::array<Point, kBatch>& pixels, int count) HWY_ATTR {
                 alignas(kVectorBytes) PixelBatch rows;
                 alignas(kVectorBytes) PixelBatch product;
                 for (int line = 0; line < 2 * kBatch; ++line) {
                   const Point pixel = pixels[line / 2];
                   CopyVectors(from.At(2 * pixel.y + line % 2, 2 * pixel.x), pair,
                               rows.data() + line * pair);
                 }
                 multiply(rows.data(), matrix, outputs, product.data());
                 for (int index = 0; index < count; ++index)
                   CopyVectors(product.data() + index * outputs, outputs,
                               to.At(pixels[index].y, pixels[index].x));
               });
}

void AddDoubledLayer(const uint16_t* weights, float* matrix, const FeatureMap& from,
                     const FeatureMap& to) {
  const int inputs = from.channels();
  const int pair = 2 * to.channels();
  Widen(weights, inputs * 2 * pair, matrix);
  const auto multiply = ChooseMultiply(inputs);
  ForEachBatch(from.extent(), 1, 16,
               [&](const std::array<Point, kBatch>& pixels, int count) HWY_ATTR {
                 alignas(kVectorBytes) PixelBatch rows;
                 alignas(kVectorBytes) PixelBatch product;
                 for (int index = 0; index < kBatch; ++index)
                   CopyVectors(from.At(pixels[index].y, pixels[index].x), inputs,
                               rows.data() + index * inputs);
                 multiply(rows.data(), matrix, 2 * pair, product.data());
                 for (int line = 0; line < 2 * count; ++line) {
                   const Point pixel = pixels[line / 2];
                   float* sums = to.At(2 * pixel.y + line % 2, 2 * pixel.x);
                   for (int at = 0; at < pair; at += kFloatLanes)
                     Store(Load(sums + at) + Load(product.data() + line * pair + at), sums + at);
                 }
               });
}

}  // namespace gibbs::restoration::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::restoration {

HWY_EXPORT(ConvolveLayer);
HWY_EXPORT(HalveLayer);
HWY_EXPORT(AddDoubledLayer);

FeatureMap::FeatureMap(float* memory, Extent extent, int channels)
    : extent_(extent),
      channels_(channels),
      pixel_step_(channels),
      row_step_(pixel_step_ * Padded(extent.width)),
      origin_(memory + row_step_ + pixel_step_) {
  std::fill(memory, At(0, 0), 0);
  for (int y = 0; y < extent.height; ++y) std::fill(At(y, extent.width), At(y + 1, 0), 0);
  std::fill(At(extent.height, 0), memory + Size(extent, channels), 0);
}

const uint16_t* LayerSequence::Take(int count) { return std::exchange(next_, next_ + count); }

void LayerSequence::Convolve(const FeatureMap& from, LayerEnd end, const FeatureMap& to) {
  const uint16_t* weights = Take(9 * from.channels() * to.channels());
  HWY_DYNAMIC_DISPATCH(ConvolveLayer)(weights, matrices_.data(), from, end, to);
}

void LayerSequence::Halve(const FeatureMap& from, const FeatureMap& to) {
  const uint16_t* weights = Take(4 * from.channels() * to.channels());
  HWY_DYNAMIC_DISPATCH(HalveLayer)(weights, matrices_.data(), from, to);
}

void LayerSequence::AddDoubled(const FeatureMap& from, const FeatureMap& to) {
  const uint16_t* weights = Take(4 * from.channels() * to.channels());
  HWY_DYNAMIC_DISPATCH(AddDoubledLayer)(weights, matrices_.data(), from, to);
}

}  // namespace gibbs::restoration
#endif

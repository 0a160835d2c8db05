#include "engine/restoration/jpeg/quantized_blocks.h"

#include "engine/core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/restoration/jpeg/quantized_blocks.cc"
#include <hwy/foreach_target.h>

#include "engine/restoration/blocks/dct-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::restoration::HWY_NAMESPACE {

namespace {

using LaneColumns = std::array<std::array<float, kFloatLanes>, kBlockSide>;
using Block = std::array<Line<kBlockSide>, kBlockSide>;

// The horizontal DCT of `count` blocks of a row, each in one lane.
HWY_INLINE void TransformAcross(const Image& image, int row, int first, int count, Block& block) {
  LaneColumns columns{};
  for (int y = 0; y < kBlockSide; ++y) {
    const float* pixels = image.Row(kBlockSide * row + y) + kBlockSide * first;
    for (int lane = 0; lane < count; ++lane) {
      for (int x = 0; x < kBlockSide; ++x) columns[x][lane] = pixels[kBlockSide * lane + x];
    }
    for (int x = 0; x < kBlockSide; ++x) block[y][x] = Load(columns[x].data());
    block[y] = Dct<kBlockSide>(block[y]);
  }
}

HWY_INLINE Line<kBlockSide> TransformDown(const Block& block, int u) {
  Line<kBlockSide> line;
  for (int y = 0; y < kBlockSide; ++y) line[y] = block[y][u];
  return Dct<kBlockSide>(line);
}

}  // namespace

void QuantizeBlockRow(const Image& image, int row, QuantizedBlocks& blocks) {
  constexpr hn::Rebind<int16_t, FloatTag> kLevels;
  for (int first = 0; first < blocks.levels.width(); first += kFloatLanes) {
    Block block;
    TransformAcross(image, row, first, std::min(kFloatLanes, blocks.levels.width() - first), block);
    for (int u = 0; u < kBlockSide; ++u) {
      const Line<kBlockSide> line = TransformDown(block, u);
      for (int v = 0, at = u; v < kBlockSide; ++v, at += kBlockSide)
        hn::StoreU(hn::DemoteTo(kLevels, hn::NearestInt(line[v] / Splat(blocks.steps[at]))),
                   kLevels, blocks.levels.Row(row, at) + first);
    }
  }
}

double MoveBlockRow(const QuantizedBlocks& blocks, LevelPull pull, int row, Image& image) {
  double total = 0;
  constexpr hn::Rebind<int16_t, FloatTag> kLevels;
  constexpr hn::Rebind<int32_t, FloatTag> kWide;
  for (int first = 0; first < blocks.levels.width(); first += kFloatLanes) {
    const int count = std::min(kFloatLanes, blocks.levels.width() - first);
    Block block;
    TransformAcross(image, row, first, count, block);
    Floats squares = Splat(0);
    for (int u = 0; u < kBlockSide; ++u) {
      Line<kBlockSide> line = TransformDown(block, u);
      for (int v = 0; v < kBlockSide; ++v) {
        const float step = blocks.steps[kBlockSide * v + u];
        const auto stored = hn::LoadU(kLevels, blocks.levels.Row(row, kBlockSide * v + u) + first);
        const Floats level = hn::ConvertTo(kFloats, hn::PromoteTo(kWide, stored));
        const Floats distance = hn::MulSub(line[v], Splat(1 / step), level);
        squares = hn::MulAdd(distance, distance, squares);
        const float gain = pull.gain * (u + v == 0 ? pull.mean_gain : 1);
        Floats kept = distance * Splat(gain * step * step / (step * step + pull.pull));
        if (pull.softness > 0)
          kept = kept * hn::ApproximateReciprocalSqrt(hn::MulAdd(
                            kept * Splat(pull.softness * pull.softness), kept, Splat(1)));
        if (u + v > 0)
          kept = hn::NegMulAdd(Splat(pull.centroid), hn::Clamp(level, Splat(-1), Splat(1)), kept);
        line[v] = (level + hn::Clamp(kept, Splat(-pull.reach), Splat(pull.reach))) * Splat(step);
      }
      line = InverseDct<kBlockSide>(line);
      for (int y = 0; y < kBlockSide; ++y) block[y][u] = line[y];
    }
    for (int y = 0; y < kBlockSide; ++y) {
      block[y] = InverseDct<kBlockSide>(block[y]);
      LaneColumns columns;
      for (int x = 0; x < kBlockSide; ++x) Store(block[y][x], columns[x].data());
      float* pixels = image.Row(kBlockSide * row + y) + kBlockSide * first;
      for (int lane = 0; lane < count; ++lane) {
        for (int x = 0; x < kBlockSide; ++x) pixels[kBlockSide * lane + x] = columns[x][lane];
      }
    }
    total += SumOf(ZeroFrom(count, 0, squares));
  }
  return total;
}

}  // namespace gibbs::restoration::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::restoration {

HWY_EXPORT(MoveBlockRow);
HWY_EXPORT(QuantizeBlockRow);

QuantizedBlocks Quantize(const Image& plane, const std::array<float, kBlockSize>& steps) {
  QuantizedBlocks blocks{{{plane.width() / kBlockSide, plane.rows() / kBlockSide}, kBlockSize},
                         steps};
  ForEachRow(blocks.levels.extent(), kBlockSize, [&](int row) {
    HWY_DYNAMIC_DISPATCH(QuantizeBlockRow)(plane, row, blocks);
  });
  return blocks;
}

double MoveTowardsLevels(const QuantizedBlocks& blocks, LevelPull pull, Image& image) {
  return SumOverRows(blocks.levels.extent(), kBlockSize, 0.0, [&](int row, double& sum) {
    sum += HWY_DYNAMIC_DISPATCH(MoveBlockRow)(blocks, pull, row, image);
  });
}

}  // namespace gibbs::restoration
#endif

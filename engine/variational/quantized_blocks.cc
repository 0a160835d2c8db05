#include "engine/variational/quantized_blocks.h"

#include "engine/core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/variational/quantized_blocks.cc"
#include <hwy/foreach_target.h>

#include "engine/variational/dct-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::HWY_NAMESPACE {

// Each lane takes one block of the row.
void ProjectBlockRow(const QuantizedBlocks& blocks, float reach, int row, Image& image) {
  constexpr hn::Rebind<int16_t, FloatTag> kLevels;
  constexpr hn::Rebind<int32_t, FloatTag> kWide;
  for (int first = 0; first < blocks.levels.width(); first += kFloatLanes) {
    const int count = std::min(kFloatLanes, blocks.levels.width() - first);
    std::array<Line<kBlockSide>, kBlockSide> block;
    std::array<std::array<float, kFloatLanes>, kBlockSide> columns{};
    for (int y = 0; y < kBlockSide; ++y) {
      const float* pixels = image.Row(kBlockSide * row + y) + kBlockSide * first;
      for (int lane = 0; lane < count; ++lane) {
        for (int x = 0; x < kBlockSide; ++x) columns[x][lane] = pixels[kBlockSide * lane + x];
      }
      for (int x = 0; x < kBlockSide; ++x) block[y][x] = Load(columns[x].data());
      block[y] = Dct<kBlockSide>(block[y]);
    }
    for (int u = 0; u < kBlockSide; ++u) {
      Line<kBlockSide> line;
      for (int y = 0; y < kBlockSide; ++y) line[y] = block[y][u];
      line = Dct<kBlockSide>(line);
      for (int v = 0; v < kBlockSide; ++v) {
        const Floats step = Splat(blocks.steps[kBlockSide * v + u]);
        const auto stored = hn::LoadU(kLevels, blocks.levels.Row(row, kBlockSide * v + u) + first);
        const Floats level = hn::ConvertTo(kFloats, hn::PromoteTo(kWide, stored));
        line[v] = hn::Clamp(line[v], (level - Splat(reach)) * step, (level + Splat(reach)) * step);
      }
      line = InverseDct<kBlockSide>(line);
      for (int y = 0; y < kBlockSide; ++y) block[y][u] = line[y];
    }
    for (int y = 0; y < kBlockSide; ++y) {
      block[y] = InverseDct<kBlockSide>(block[y]);
      for (int x = 0; x < kBlockSide; ++x) Store(block[y][x], columns[x].data());
      float* pixels = image.Row(kBlockSide * row + y) + kBlockSide * first;
      for (int lane = 0; lane < count; ++lane) {
        for (int x = 0; x < kBlockSide; ++x) pixels[kBlockSide * lane + x] = columns[x][lane];
      }
    }
  }
}

}  // namespace gibbs::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs {

HWY_EXPORT(ProjectBlockRow);

void ProjectOntoLevels(const QuantizedBlocks& blocks, float reach, Image& image) {
  ForEachRow(blocks.levels.extent(), kBlockSize, [&](int row) {
    HWY_DYNAMIC_DISPATCH(ProjectBlockRow)(blocks, reach, row, image);
  });
}

}  // namespace gibbs
#endif

#include "engine/restoration/jpeg/drawing.h"

#include <algorithm>
#include <vector>

#include "engine/restoration/blocks/components.h"
#include "engine/restoration/noise/cells.h"

namespace gibbs::restoration {
namespace {

// Of a block's values. Chosen between compressed photographs, and charts, text and cartoons.
constexpr float kBlankVariance = 0.5F;
constexpr float kEdgeVariance = 200;
// Least shares of blank blocks, each with the least number of edge blocks for every other one.
constexpr std::array<std::pair<double, double>, 2> kLeastShares = {{{0.7, 1.8}, {0.2, 5}}};

bool HasTwoKinds(const std::vector<float>& variances) {
  const auto blank = static_cast<double>(
      std::ranges::count_if(variances, [](float own) { return own < kBlankVariance; }));
  const auto edges = static_cast<double>(
      std::ranges::count_if(variances, [](float own) { return own > kEdgeVariance; }));
  const auto all = static_cast<double>(variances.size());
  return std::ranges::any_of(kLeastShares, [&](const auto& least) {
    return blank >= least.first * all && edges > least.second * (all - blank - edges);
  });
}

}  // namespace

bool IsDrawing(const QuantizedBlocks& luma) {
  constexpr int kMostRows = 24;
  const int width = luma.levels.width();
  std::vector<float> variances;
  for (int row = 0; row < luma.levels.rows();
       row += DivideRoundingUp(luma.levels.rows(), kMostRows)) {
    float* sums = &*variances.insert(variances.end(), width, 0);
    for (int at = 1; at < kBlockSize; ++at) {
      const int16_t* levels = luma.levels.Row(row, at);
      const float unit = luma.steps[at] * luma.steps[at] / kBlockSize;
      for (int x = 0; x < width; ++x) sums[x] += unit * static_cast<float>(levels[x] * levels[x]);
    }
  }
  return HasTwoKinds(variances);
}

bool IsDrawing(const Image& picture) {
  const CellValues sample = CellValues::Of(picture, {}, 1);
  return !sample.values.empty() &&
         HasTwoKinds(Cells(Component().Mean(sample.values), 0).Whitened({1, 2 * kBlockSide}));
}

}  // namespace gibbs::restoration

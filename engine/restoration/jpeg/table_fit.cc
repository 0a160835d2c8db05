#include "engine/restoration/jpeg/table_fit.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

namespace gibbs::restoration {
namespace {

constexpr QuantizationTable kLumaTable = {
    16, 11, 10, 16, 24,  40,  51,  61,  12, 12, 14, 19, 26,  58,  60,  55,
    14, 13, 16, 24, 40,  57,  69,  56,  14, 17, 22, 29, 51,  87,  80,  62,
    18, 22, 37, 56, 68,  109, 103, 77,  24, 35, 55, 64, 81,  104, 113, 92,
    49, 64, 78, 87, 103, 121, 120, 101, 72, 92, 95, 98, 112, 100, 103, 99};
// Its other entries are 99.
constexpr std::array<std::array<float, 4>, 4> kChromaCorner = {
    {{17, 18, 24, 47}, {18, 21, 26, 66}, {24, 26, 56, 99}, {47, 66, 99, 99}}};

constexpr int kLargestStep = 255;
// Rounding to whole grey levels hides finer steps.
constexpr int kFinestStep = 3;
// A comb stands out if its mean is at least this, and its sum so many deviations above chance.
constexpr double kLeastCoherence = 0.5;
constexpr double kLeastScore = 4.5;
// Sizes below this share of the step belong to the level 0, which says nothing of the step.
constexpr double kZeroReach = 0.4;

struct Comb {
  int step = 0;
  double sum = 0;
};

// `sizes` are sorted from large to small.
Comb HighestComb(const std::vector<float>& sizes, int finest) {
  Comb best;
  for (int step = std::min(kLargestStep, static_cast<int>(1.2F * sizes[0])); step >= finest;
       --step) {
    const auto count =
        std::ranges::lower_bound(sizes, static_cast<float>(kZeroReach * step), std::greater()) -
        sizes.begin();
    // A parabola stands in for the cosine: it is 1 at multiples, and has the mean 0.
    float sum = 0;
    for (ptrdiff_t at = 0; at < count; ++at) {
      const float phase = sizes[at] / static_cast<float>(step);
      const float away =
          std::abs(phase - static_cast<float>(static_cast<int>(
                               phase + 0.5F)));  // NOLINT(bugprone-incorrect-roundings)
      sum += 1 - 6 * away * (1 - away);
    }
    constexpr double kDeviation = 0.447;  // Of that parabola, by chance.
    const auto total = static_cast<double>(count);
    if (sum > best.sum && sum >= kLeastCoherence * total &&
        sum >= kLeastScore * kDeviation * std::sqrt(total))
      best = {step, sum};
  }
  return best;
}

}  // namespace

QuantizationTable StandardTable(bool chroma, int quality) {
  const int percent = quality < 50 ? 5000 / quality : 200 - 2 * quality;
  QuantizationTable table;
  for (int at = 0; at < kBlockSize; ++at) {
    const int v = at / kBlockSide;
    const int u = at % kBlockSide;
    const float base = !chroma ? kLumaTable[at] : std::max(u, v) < 4 ? kChromaCorner[v][u] : 99;
    table[at] = std::clamp<float>(std::floor((base * static_cast<float>(percent) + 50) / 100), 1,
                                  kLargestStep);
  }
  return table;
}

TableFit TableFit::Of(const Cells& blocks, const QuantizationTable& finest, int frequencies) {
  TableFit fit;
  std::vector<float> sizes;
  for (int at = 0; at < kBlockSize; ++at) {
    if (std::max(at / kBlockSide, at % kBlockSide) >= frequencies) continue;
    const int least = std::max(kFinestStep, static_cast<int>(1.4F * finest[at]) + 1);
    sizes.clear();
    for (int block = 0; block < blocks.size(); ++block) {
      const float size =
          at == 0 ? std::abs(kBlockSide * blocks.mean(block)) : std::sqrt(blocks.Power(at)[block]);
      if (size >= kZeroReach * least && size < 4096) sizes.push_back(size);
    }
    std::ranges::sort(sizes, std::greater());
    // Equal blocks, as in a drawing, are no further evidence.
    if (at == 0) sizes.erase(std::unique(sizes.begin(), sizes.end()), sizes.end());
    if (sizes.empty()) continue;
    const Comb comb = HighestComb(sizes, least);
    fit.steps[at] = static_cast<float>(comb.step);
    fit.evidence += comb.sum / blocks.size();
  }
  return fit;
}

int TableFit::Found() const {
  return kBlockSize - static_cast<int>(std::ranges::count(steps, 0.0F));
}

int TableFit::Quality(bool chroma) const {
  int best = 100;
  double least = std::numeric_limits<double>::max();
  for (int quality = 100; quality >= 1; --quality) {
    const QuantizationTable table = StandardTable(chroma, quality);
    double distance = 0;
    for (int at = 0; at < kBlockSize; ++at)
      distance += steps[at] > 0 ? std::abs(steps[at] - table[at]) / (steps[at] + table[at]) : 0;
    if (distance < least) std::tie(least, best) = std::pair(distance, quality);
  }
  return best;
}

QuantizationTable TableFit::Completed(bool chroma, int quality) const {
  QuantizationTable table = StandardTable(chroma, quality);
  int agreeing = 0;
  for (int at = 0; at < kBlockSize; ++at)
    agreeing += steps[at] > 0 && std::abs(steps[at] - table[at]) <= 0.06F * table[at] ? 1 : 0;
  if (4 * agreeing >= 3 * Found()) return table;
  for (int at = 0; at < kBlockSize; ++at) table[at] = steps[at] > 0 ? steps[at] : table[at];
  return table;
}

}  // namespace gibbs::restoration

#include "engine/restoration/jpeg/learnt_decoding.h"

#include <algorithm>

#include "engine/core/arithmetic.h"
#include "engine/restoration/jpeg/chroma.h"
#include "engine/restoration/jpeg/quantized_blocks.h"
#include "engine/restoration/learnt/learnt_prior.h"
#include "engine/restoration/noise/cells.h"

namespace gibbs::restoration {
namespace {

// As in training. The share brings a step near the size of its error.
constexpr std::array<Subband, 3> kStepSubbands = {{{0, 1}, {2, 4}, {5, 14}}};
constexpr float kStepShare = 0.25F;

// Each subband's harmonic mean of the steps, and a mark for subsampling.
std::array<float, 4> LevelsOf(const QuantizedBlocks& blocks, Subsampling by, double strength) {
  Spectrum inverses;
  std::ranges::transform(blocks.steps, inverses.begin(), [](float step) { return 1 / step; });
  std::array<float, 4> levels{};
  for (size_t band = 0; band < kStepSubbands.size(); ++band)
    levels[band] = static_cast<float>(std::max(1.0, strength)) * kStepShare /
                   kStepSubbands[band].MeanOf(inverses);
  levels[3] = levels[0] * static_cast<float>(by.across + by.down - 2) / 2;
  return levels;
}

// Adds a change to a full-size component, and moves each sample's pixels together, as little as its
// intervals allow.
Descent Apply(const Image& change, double strength, const QuantizedBlocks& blocks, Subsampling by,
              Image& plane) {
  BlendInto(change, {std::min(1.0, strength), 1}, plane);
  if (by.across * by.down == 1 && plane.extent() == blocks.pixels()) {
    MoveTowardsLevels(blocks, {}, plane);
    return LearntDescent(change);
  }
  const Image means = Subsample(plane, 0, by, blocks.pixels());
  Image moves = means.Clone();
  MoveTowardsLevels(blocks, {}, moves);
  BlendInto(means, kSubtract, moves);
  ForEachRow(plane.extent(), 1, [&, shift = by.across - 1](int row) {
    const float* own = moves.Row(row / by.down);
    float* values = plane.Row(row);
    for (int x = 0; x < plane.width(); ++x) values[x] += own[x >> shift];
  });
  return LearntDescent(change);
}

}  // namespace

Descent ImproveComponent(const QuantizedBlocks& blocks, double strength, Views views,
                         Image& plane) {
  // The network is also shown which levels are not zero, as a step with the sign of each.
  Image signs = plane.Clone();
  MoveTowardsLevels(blocks, {.gain = 0, .centroid = -kStepShare}, signs);
  BlendInto(plane, kSubtract, signs);
  const std::vector<Image> changes =
      PredictChanges(Network::kJpegLuma, {{&plane, &signs}, LevelsOf(blocks, {}, strength)}, views);
  return Apply(changes[0], strength, blocks, {}, plane);
}

bool HasUsualChroma(const JpegContent& content) {
  if (!content.luma_and_chroma || content.components.size() != 3) return false;
  const auto factors = [&](int component) {
    const Subsampling by = content.components[component].subsampling;
    return std::pair(by.across, by.down);
  };
  return factors(0) == std::pair(1, 1) && factors(1) == factors(2) && factors(1).first <= 2 &&
         factors(1).second <= 2;
}

Descent ImproveChroma(const JpegContent& content, double strength, Views views,
                      std::vector<Image>& planes) {
  const Extent extent{RoundUp(content.extent.width, kBlockSide),
                      RoundUp(content.extent.height, kBlockSide)};
  const Subsampling by = content.components[1].subsampling;
  for (const int component : {1, 2}) {
    const QuantizedBlocks& blocks = content.components[component].blocks;
    Image small(blocks.pixels(), 1);
    MoveTowardsLevels(blocks, {.reach = 0}, small);
    planes.push_back(EnlargeChroma(small, by, {}, extent));
  }
  const std::vector<Image> changes =
      PredictChanges(Network::kJpegChroma,
                     {{&planes[1], &planes[2], planes.data()},
                      LevelsOf(content.components[1].blocks, by, strength)},
                     views);
  Descent energy;
  for (const int component : {1, 2})
    energy.Add(Apply(changes[component - 1], strength, content.components[component].blocks, by,
                     planes[component]));
  return energy;
}

}  // namespace gibbs::restoration

#include "engine/restoration/jpeg/jpeg_fidelity.h"

#include <algorithm>

#include "engine/core/arithmetic.h"
#include "engine/restoration/jpeg/chroma.h"

namespace gibbs::restoration {

Extent JpegFidelity::extent() const {
  Extent whole;
  for (const auto& [blocks, by] : content_.components) {
    whole = {std::max(whole.width, blocks.pixels().width * by.across),
             std::max(whole.height, blocks.pixels().height * by.down)};
  }
  return whole;
}

double JpegFidelity::Value(const Image& y) const {
  double cost = 0;
  for (int channel = 0; const auto& [blocks, by] : content_.components) {
    Image means = Subsample(y, channel++, by, blocks.pixels());
    cost += 6 * MoveTowardsLevels(blocks, {}, means);
  }
  return cost;
}

// A sample is the mean of its pixels, so they all move as it does.
void JpegFidelity::Prox(double step, variational::ProxPart part, Image& y) const {
  for (int channel = 0; channel < std::ssize(content_.components); ++channel) {
    const QuantizedBlocks& blocks = content_.components[channel].blocks;
    const Subsampling by = content_.components[channel].subsampling;
    Image excess = Subsample(y, channel, by, blocks.pixels());
    Image moved = excess.Clone();
    MoveTowardsLevels(blocks, {.pull = static_cast<float>(12 * step / (by.across * by.down))},
                      moved);
    BlendInto(moved, kSubtract, excess);
    if (part == variational::ProxPart::kExcess) BlendChannel(y, channel, {0}, y, channel);
    const float sign = part == variational::ProxPart::kExcess ? 1 : -1;
    ForEachRow({y.width(), excess.rows() * by.down}, 1, [&](int row) {
      float* __restrict values = y.Row(row, channel);
      const float* samples = excess.Row(row / by.down);
      for (int dx = 0; dx < by.across; ++dx) {
        for (int x = 0; x < excess.width(); ++x) values[x * by.across + dx] += sign * samples[x];
      }
    });
  }
}

}  // namespace gibbs::restoration

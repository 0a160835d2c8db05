#include "engine/learning/edge_weights.h"

#include <numbers>
#include <valarray>

#include "engine/core/parallel.h"
#include "engine/learning/class_kernels.h"

namespace gibbs {
namespace {

void AddSquaredDifferences(const Image& image, const std::vector<float>& scales,
                           const EdgeRow& edges, float* __restrict sums) {
  for (int band = 0; band < image.channels(); ++band) {
    const float* own = image.Row(edges.row, band);
    const float* other = image.Row(edges.span.row, band) + edges.offset.dx;
    const float scale = scales[band];
    for (int x = edges.span.begin; x < edges.span.end; ++x) {
      const float difference = (own[x] - other[x]) * scale;
      sums[x] += difference * difference;
    }
  }
}

// Multiplies by `factor` the values of edges between used pixels, and zeroes the others.
void KeepUsed(const Image& used, const EdgeRow& edges, float factor, float* __restrict values) {
  for (int x = edges.span.begin; x < edges.span.end; ++x) values[x] *= factor;
  if (used.empty()) return;
  const float* own = used.Row(edges.row);
  const float* other = used.Row(edges.span.row) + edges.offset.dx;
  for (int x = edges.span.begin; x < edges.span.end; ++x)
    values[x] = own[x] * other[x] > 0 ? values[x] : 0;
}

}  // namespace

Image EdgeWeights(Extent extent, Topology topology, const Image& used, const Affinity& affinity) {
  const std::span<const Offset> offsets = Offsets(topology);
  Image weights(extent, static_cast<int>(offsets.size()));
  ForEachRow(extent, 4 * weights.channels(), [&](int row) {
    for (int direction = 0; direction < weights.channels(); ++direction) {
      const EdgeRow edges{row, offsets[direction], Neighbors(extent, row, offsets[direction])};
      float* values = weights.Row(row, direction);
      affinity ? affinity(edges, values)
               : std::fill(values + edges.span.begin, values + edges.span.end, 1);
      constexpr float kRoot = std::numbers::sqrt2_v<float>;
      const float length = edges.offset.dx != 0 && edges.offset.dy != 0 ? kRoot : 1;
      KeepUsed(used, edges, topology == Topology::kGrid8 ? 1 / ((1 + kRoot) * length) : 1, values);
    }
  });
  return weights;
}

Affinity ContrastAffinity(const Image& image, const Image& used, std::vector<float> scales,
                          Topology topology, float floor) {
  // A sample of the rows gives the mean closely enough.
  const int step = 1 + static_cast<int>(image.extent().pixels() >> 16);
  double sum = 0;
  double count = 0;
  for (int row = 0; row < image.rows(); row += step) {
    for (const Offset offset : Offsets(topology)) {
      const EdgeRow edges{row, offset, Neighbors(image.extent(), row, offset)};
      std::vector<float> squares(image.width());
      std::vector<float> counted(image.width(), 1);
      AddSquaredDifferences(image, scales, edges, squares.data());
      KeepUsed(used, edges, 1, counted.data());
      for (int x = edges.span.begin; x < edges.span.end; ++x) {
        sum += counted[x] > 0 ? squares[x] : 0;
        count += counted[x];
      }
    }
  }
  const auto rate = static_cast<float>(-count / (2 * std::max(sum, 1e-12 * (count + 1))));
  return [&image, scales = std::move(scales), rate, floor, kernels = SelectClassKernels()](
             const EdgeRow& edges, float* values) {
    AddSquaredDifferences(image, scales, edges, values);
    for (int x = edges.span.begin; x < edges.span.end; ++x) values[x] *= rate;
    kernels.exponentiate(values, image.width());
    for (int x = edges.span.begin; x < edges.span.end; ++x)
      values[x] = floor + (1 - floor) * values[x];
  };
}

}  // namespace gibbs

#include "engine/labeling/contrast.h"

#include <numbers>
#include <valarray>

#include "engine/core/parallel.h"
#include "engine/labeling/class_kernels.h"

namespace gibbs::labeling {
namespace {

void AddSquaredDifferences(const Image& image, const std::vector<float>& scales,
                           const mrf::EdgeRow& edges, float* __restrict sums) {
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

}  // namespace

mrf::Affinity ContrastAffinity(const Image& image, const Image& typical, const Image& used,
                               std::vector<float> scales, Topology topology, float floor) {
  // A sample of the rows gives the mean closely enough.
  const int step = 1 + static_cast<int>(typical.extent().pixels() >> 16);
  double sum = 0;
  double count = 0;
  for (int row = 0; row < typical.rows(); row += step) {
    for (const Offset offset : Offsets(topology)) {
      const mrf::EdgeRow edges{row, offset, mrf::Neighbors(typical.extent(), row, offset)};
      std::vector<float> squares(typical.width());
      std::vector<float> counted(typical.width(), 1);
      AddSquaredDifferences(typical, scales, edges, squares.data());
      mrf::KeepUsed(used, edges, 1, counted.data());
      for (int x = edges.span.begin; x < edges.span.end; ++x) {
        sum += counted[x] > 0 ? squares[x] : 0;
        count += counted[x];
      }
    }
  }
  const auto rate = static_cast<float>(-count / (2 * std::max(sum, 1e-12 * (count + 1))));
  return [&image, scales = std::move(scales), rate, floor, kernels = SelectClassKernels()](
             const mrf::EdgeRow& edges, float* values) {
    AddSquaredDifferences(image, scales, edges, values);
    for (int x = edges.span.begin; x < edges.span.end; ++x) values[x] *= rate;
    kernels.exponentiate(values, image.width());
    for (int x = edges.span.begin; x < edges.span.end; ++x)
      values[x] = floor + (1 - floor) * values[x];
  };
}

}  // namespace gibbs::labeling

#include "engine/mrf/edge_weights.h"

#include <cmath>

#include "engine/core/parallel.h"

namespace gibbs::mrf {

void KeepUsed(const Image& used, const EdgeRow& edges, float factor, float* __restrict values) {
  for (int x = edges.span.begin; x < edges.span.end; ++x) values[x] *= factor;
  if (used.empty()) return;
  const float* own = used.Row(edges.row);
  const float* other = used.Row(edges.span.row) + edges.offset.dx;
  for (int x = edges.span.begin; x < edges.span.end; ++x)
    values[x] = own[x] * other[x] > 0 ? values[x] : 0;
}

Image EdgeWeights(Extent extent, Topology topology, const Image& used, const Affinity& affinity,
                  Spacing spacing) {
  const std::span<const Offset> offsets = Offsets(topology);
  double crossing = 0;  // The weight of the edges through a unit of upright boundary.
  for (const Offset step : offsets)
    crossing += std::abs(step.dx) / std::hypot(step.dx, step.dy, step.dz);
  Image weights(extent, static_cast<int>(offsets.size()));
  ForEachRow(extent, 4 * weights.channels(), [&](int row) {
    for (int direction = 0; direction < weights.channels(); ++direction) {
      const EdgeRow edges{row, offsets[direction], Neighbors(extent, row, offsets[direction])};
      float* values = weights.Row(row, direction);
      affinity ? affinity(edges, values)
               : std::fill(values + edges.span.begin, values + edges.span.end, 1);
      const Offset step = edges.offset;
      const double length = std::hypot(step.dx, step.dy * spacing.y, step.dz * spacing.z);
      KeepUsed(used, edges, static_cast<float>(1 / (crossing * length)), values);
    }
  });
  return weights;
}

}  // namespace gibbs::mrf

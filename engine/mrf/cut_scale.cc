#include "engine/mrf/cut_scale.h"

#include <algorithm>
#include <cmath>

#include "engine/core/parallel.h"

namespace gibbs::mrf {

CutScale ChooseCutScale(const Model& model, int least_bytes) {
  const CostProfile& profile = model.profile();
  const double nodes = static_cast<double>(model.extent().pixels());
  const EdgeSummary& edges = profile.edges;
  // A forbidden pair must outweigh all finite terms together, since a cut may span the image.
  const double all_terms = nodes * profile.unary.greatest + edges.range_total;
  const double wanted = edges.has_forbidden ? all_terms + profile.resolution : edges.greatest_range;
  // Integer capacities have more bits to spare than floating-point messages.
  const double hard_cost =
      std::max(64 * profile.hard_cost, profile.integers() ? 0x1p56 / (profile.degree + 1) : 0);
  const double edge_limit = std::clamp(wanted, profile.resolution, hard_cost);
  // A node's balance holds its own gain and up to three limits from each edge.
  const double range = (4.0 * profile.degree + 2) * edge_limit;

  double least_scale = 1;
  if (!profile.integers()) least_scale = (profile.resolution_given ? 1 : 1024) / profile.resolution;
  CutScale result{.capacity_bytes = model.topology() == Topology::kEdgeList ? 8 : least_bytes};
  while (true) {
    const double room = std::exp2(8 * result.capacity_bytes - 1) * 0.999 / range;
    result.scale = std::exp2(std::floor(std::log2(room)));
    if (result.scale >= least_scale || result.capacity_bytes == 8) break;
    result.capacity_bytes *= 2;
  }
  if (profile.integers()) result.scale = std::min(result.scale, 1.0);
  result.edge_limit = std::ceil(edge_limit * result.scale);
  result.gain_limit = (profile.degree + 1) * result.edge_limit;
  result.exact = profile.integers() && result.scale == 1 && wanted <= edge_limit;
  return result;
}

double RoundingLoss(const Model& model, const CutScale& scale, const Labeling& labeling) {
  const auto loss = [&scale](double excess, double limit) {
    return excess - std::min(std::floor(excess * scale.scale), limit) / scale.scale;
  };
  const int width = labeling.width();
  return SumOverRows(model.extent(), 4, 0.0, [&](int row, double& sum) {
    const Label* own = labeling.Row(row);
    model.unary().Visit([&](const auto& unary) {
      for (int x = 0; x < width; ++x) {
        const double excess = double{unary.Row(row, own[x])[x]} - unary.Row(row, 1 - own[x])[x];
        if (excess > 0) sum += loss(excess, scale.gain_limit);
      }
    });
    const auto add = [&](int direction, int x, Label a, Label b) {
      // Nearly every edge joins equal labels, and most matrices charge nothing for that.
      if (model.uniform() && model.pairwise()(a, b) == model.pairwise().minimum()) return;
      sum += loss(model.Table(row, direction, x).Excess(a, b), scale.edge_limit);
    };
    for (int index = 0; index < std::ssize(model.edges()); ++index)
      add(0, index, own[model.edges()[index].first], own[model.edges()[index].second]);
    const std::span<const Offset> offsets = Offsets(model.topology());
    for (int direction = 0; direction < std::ssize(offsets); ++direction) {
      const NeighborSpan span = Neighbors(model.extent(), row, offsets[direction]);
      const Label* other = labeling.Row(span.row) + offsets[direction].dx;
      for (int x = span.begin; x < span.end; ++x) add(direction, x, own[x], other[x]);
    }
  });
}

}  // namespace gibbs::mrf

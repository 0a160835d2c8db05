#include "engine/mrf/cut_scale.h"

#include <algorithm>
#include <cmath>

namespace gibbs::mrf {

CutScale ChooseCutScale(const Model& model, int least_bytes) {
  const CostProfile& profile = model.profile();
  const double nodes = static_cast<double>(model.extent().pixels());
  const double terms = nodes * (1 + profile.degree);
  const double finite = profile.weights.greatest * model.pairwise().cap();
  // A forbidden pair must outweigh all finite terms together, since a cut may span the image.
  const double all_terms =
      nodes * profile.unary.greatest + profile.weights.total * model.pairwise().cap();
  const double wanted = model.pairwise().has_forbidden() ? all_terms + profile.resolution : finite;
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
  result.slack = profile.integers() && result.scale == 1 ? 0 : 2 * terms / result.scale;
  return result;
}

}  // namespace gibbs::mrf

#pragma once

#include "engine/mrf/model.h"

namespace gibbs::mrf {

enum class LaneType { kInt16, kInt32, kFloat, kDouble };

// Whether the kernels for grids apply. Other models pass their messages on a list of edges.
inline bool UsesGridMessages(Topology topology, bool uniform) {
  return uniform && (topology == Topology::kGrid4 || topology == Topology::kGrid8 ||
                     topology == Topology::kVolume6);
}

// How a model's costs become the numbers in which messages are passed. Each term has its minimum
// taken off, is scaled, and is then only ever rounded or clamped downwards. The scaled energy
// therefore never exceeds the true one, and a bound on it is a true bound.
struct MessageScale {
  LaneType lane = LaneType::kDouble;
  double weight_scale = 1;
  double matrix_scale = 1;
  // Scaled. No edge costs more, and a forbidden pair costs exactly this.
  double edge_limit = 0;
  // Scaled. A label that costs this much loses to its node's cheapest whatever the neighbours say.
  double unary_limit = 0;

  double scale() const { return weight_scale * matrix_scale; }
};

// The narrowest lanes that keep the model's resolution and cannot overflow.
MessageScale ChooseMessageScale(const Model& model);

// Single-precision costs divided by a temperature, for sum-product.
MessageScale ProbabilityScale(const Model& model, double temperature);

// Turns a bound on the scaled energy into one on the model's.
double UnscaleBound(const Model& model, const MessageScale& scale, double scaled_bound);

}  // namespace gibbs::mrf

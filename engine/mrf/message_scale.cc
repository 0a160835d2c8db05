#include "engine/mrf/message_scale.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace gibbs::mrf {
namespace {

// A belief sums a unary cost of up to `degree` edge limits and `degree` messages.
double Headroom(const Model& model) { return 2.0 * model.profile().degree + 2; }

// The greatest cost of one edge, in the model's units. A forbidden pair must outweigh anything that
// its two ends could gain from it.
double EdgeLimit(const Model& model) {
  const CostProfile& profile = model.profile();
  const double finite = profile.edges.greatest_range;
  const double limit =
      profile.edges.has_forbidden ? 2 * (profile.degree * finite + profile.unary.greatest) : finite;
  return std::max(limit, profile.resolution);
}

bool IsWholeMultiples(const LabelMatrix& matrix) {
  return std::ranges::all_of(matrix.values(), [&](double value) {
    const double steps = (value - matrix.minimum()) / matrix.least_step();
    return value == kForbidden || steps == std::floor(steps);
  });
}

// Integer lanes multiply a whole weight by a whole entry, so the two share the scale between them.
std::optional<MessageScale> FitIntegers(const Model& model, LaneType lane, double lane_max) {
  const CostProfile& profile = model.profile();
  const LabelMatrix& matrix = model.pairwise();
  const double weight = profile.weights.greatest;
  double scale = std::floor(lane_max / Headroom(model)) / EdgeLimit(model);
  if (profile.integers()) scale = std::floor(scale);

  MessageScale fit{.lane = lane};
  double quanta_lost = 1;  // The most that rounding takes from one term.
  if (matrix.cap() == 0 || weight == 0) {
    // Only whether an edge exists matters.
    fit.weight_scale = weight > 0 ? lane_max / 2 / weight : 1;
  } else if (profile.weights.integers) {
    if (!profile.integers()) quanta_lost = weight;
  } else if (IsWholeMultiples(matrix)) {
    fit.weight_scale = scale * matrix.least_step();
    quanta_lost = matrix.cap() / matrix.least_step();
  } else {
    const double half_range = std::sqrt(scale * weight * matrix.cap());
    fit.weight_scale = half_range / weight;
    quanta_lost = 2 * half_range;
  }
  constexpr double kQuantaPerResolution = 4;  // Beliefs are split between chains.
  if (scale * profile.resolution < kQuantaPerResolution * quanta_lost) return std::nullopt;
  if (weight * fit.weight_scale > lane_max) return std::nullopt;
  fit.matrix_scale = scale / fit.weight_scale;
  fit.edge_limit = std::floor(EdgeLimit(model) * scale);
  fit.unary_limit = profile.degree * fit.edge_limit + 1;
  return fit;
}

}  // namespace

MessageScale ChooseMessageScale(const Model& model) {
  if (UsesGridMessages(model.topology(), model.uniform())) {
    if (auto fit = FitIntegers(model, LaneType::kInt16, std::numeric_limits<int16_t>::max()))
      return *fit;
    if (auto fit = FitIntegers(model, LaneType::kInt32, std::numeric_limits<int32_t>::max()))
      return *fit;
  }
  const double edge_limit = std::min(EdgeLimit(model), model.profile().hard_cost);
  return {.edge_limit = edge_limit, .unary_limit = (model.profile().degree + 1) * edge_limit};
}

MessageScale ProbabilityScale(const Model& model, double temperature) {
  constexpr double kEdgeLimit = 60;  // exp(-60) is still a normal float.
  // Matrix entries are scaled to at most 1, which leaves the range of floats to the weights.
  const double cap = model.pairwise().cap() > 0 ? model.pairwise().cap() : 1;
  return {LaneType::kFloat, cap / temperature, 1 / cap, kEdgeLimit,
          (model.profile().degree + 1) * kEdgeLimit};
}

double UnscaleBound(const Model& model, const MessageScale& scale, double scaled_bound) {
  const CostProfile& profile = model.profile();
  const auto nodes = static_cast<double>(model.extent().pixels());
  const double variable = scaled_bound / scale.scale();
  const double magnitude =
      profile.unary.total_magnitude + std::abs(variable) + profile.edges.least_magnitude;
  // Integer lanes are exact, which leaves the sums in double precision around them.
  double margin = 0x1p-44 * magnitude;
  if (scale.lane == LaneType::kDouble) {
    const bool grid = UsesGridMessages(model.topology(), model.uniform());
    const double terms =
        nodes + (grid ? 0
                      : 2.0 * model.weights().channels() *
                            static_cast<double>(model.weights().extent().pixels()));
    margin += 0x1p-50 * terms * Headroom(model) * scale.edge_limit;
  }
  const double bound = profile.constant + variable - margin;
  return profile.integers() ? std::ceil(bound) : bound;
}

}  // namespace gibbs::mrf

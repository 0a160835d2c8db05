#include "engine/mrf/qpbo_moves.h"

#include <cmath>

#include "engine/mrf/adjacency.h"

namespace gibbs::mrf {

QpboMoves::QpboMoves(const Model& model, BestLabeling& best)
    : model_(model),
      best_(best),
      scale_(ChooseCutScale(model, sizeof(int64_t))),
      nodes_(static_cast<int>(model.extent().pixels())),
      clock_(model.labels() == 2 ? -1 : 0) {}

double QpboMoves::Bytes(const ModelSize& size) {
  const ModelSize listed = AsEdgeList(size);
  const int nodes = listed.extent.width;
  return BinaryEnergy::Bytes(nodes + size.labels, listed.edges + nodes) +
         4 * Labeling::Bytes(size.extent, 1);
}

int QpboMoves::Step(int /*most*/) {
  if (clock_ > last_change_ + model_.labels()) return 0;
  const bool whole = clock_ < 0;
  const auto offered = static_cast<Label>(whole ? 1 : clock_ % model_.labels());
  std::vector<Label> labels = Flatten(best_.labeling());
  const std::vector<Label> kept = whole ? std::vector<Label>(nodes_) : labels;
  BinaryEnergy energy = StateMove(kept, offered);
  if (!whole) AddLabelCosts(kept, offered, energy);
  const BinaryEnergy::Solution solution = energy.Minimize();
  for (int node = 0; node < nodes_; ++node) {
    if (solution.values[node] != BinaryEnergy::kUnsettled)
      labels[node] = solution.values[node] == BinaryEnergy::kOne ? offered : kept[node];
  }
  Labeling labeling(model_.extent(), 1);
  Unflatten(labels, labeling);
  // This also refuses a move that gains less than its new label costs.
  const double before = best_.measurement().energy();
  if (best_.Offer(labeling).energy() < before) last_change_ = clock_;
  if (whole) {
    const double bound = model_.profile().constant + solution.bound / scale_.scale;
    best_.OfferBound(model_.profile().integers() ? std::ceil(bound) : bound);
  }
  ++clock_;
  return 1;
}

int64_t QpboMoves::Capacity(double excess, double limit) const {
  return static_cast<int64_t>(std::min(excess * scale_.scale, limit));
}

BinaryEnergy QpboMoves::StateMove(const std::vector<Label>& kept, Label offered) const {
  const size_t edges = model_.weights().extent().pixels() * model_.weights().channels();
  BinaryEnergy energy(nodes_ + model_.labels(),
                      edges + (model_.label_costs().empty() ? 0 : nodes_));
  for (int row = 0, node = 0; row < model_.extent().rows(); ++row) {
    for (int x = 0, width = model_.extent().width; x < width; ++x, ++node) {
      const double stay = model_.unary().At(row, kept[node], x);
      const double take = model_.unary().At(row, offered, x);
      if (stay == take) continue;  // Both may be infinite.
      const int64_t gap = Capacity(std::abs(stay - take), scale_.gain_limit);
      energy.AddUnary(node, stay > take ? gap : 0, stay > take ? 0 : gap);
    }
  }
  ForEachEdge(model_, [&](Edge ends, const EdgeTable& table) {
    const auto cost = [&](int a, int b) { return Capacity(table.Excess(a, b), scale_.edge_limit); };
    const Label first = kept[ends.first];
    const Label second = kept[ends.second];
    energy.AddPair(ends, {cost(first, second), cost(first, offered), cost(offered, second),
                          cost(offered, offered)});
  });
  return energy;
}

void QpboMoves::AddLabelCosts(const std::vector<Label>& kept, Label offered,
                              BinaryEnergy& energy) const {
  std::vector<int64_t> costs;
  for (const double cost : model_.label_costs()) {
    const auto label = static_cast<int>(costs.size());
    costs.push_back(label == offered ? 0 : Capacity(cost, scale_.edge_limit));
    energy.AddUnary(nodes_ + label, costs.back(), 0);
  }
  for (int node = 0; node < nodes_ && !costs.empty(); ++node)
    energy.AddPair({nodes_ + kept[node], node}, {0, 0, costs[kept[node]], 0});
}

}  // namespace gibbs::mrf

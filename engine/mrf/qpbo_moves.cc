#include "engine/mrf/qpbo_moves.h"

#include <cmath>

#include "engine/mrf/adjacency.h"

namespace gibbs::mrf {

QpboMoves::QpboMoves(const Model& model, BestLabeling& best)
    : model_(model),
      best_(best),
      scale_(ChooseCutScale(model, sizeof(int64_t))),
      nodes_(static_cast<int>(model.extent().pixels())),
      jumps_(model.labels() > 2 && model.label_costs().empty() ? 2 : 0),
      next_(model.labels() == 2 ? -1 : 0) {}

double QpboMoves::Bytes(const ModelSize& size) {
  const ModelSize listed = AsEdgeList(size);
  const int nodes = listed.extent.width;
  return BinaryEnergy::Bytes(nodes + size.labels, listed.edges + nodes) +
         5 * Labeling::Bytes(size.extent, 1);
}

int QpboMoves::Step(int /*most*/) {
  if (idle_moves_ > moves_per_cycle()) return 0;
  const bool whole = next_ < 0;
  const bool jump = !whole && next_ < jumps_;
  std::vector<Label> labels = Flatten(best_.labeling());
  const std::vector<Label> kept = whole ? std::vector<Label>(nodes_) : labels;
  std::vector<Label> offered(nodes_, whole ? 1 : next_ - jumps_);
  for (int node = 0; node < nodes_ && jump; ++node)
    offered[node] = std::clamp(kept[node] + (next_ == 0 ? 1 : -1), 0, model_.labels() - 1);
  BinaryEnergy energy = StateMove(kept, offered);
  if (!whole) AddLabelCosts(kept, offered[0], energy);
  const BinaryEnergy::Solution solution = energy.Minimize();
  for (int node = 0; node < nodes_; ++node) {
    if (solution.values[node] != BinaryEnergy::kUnsettled)
      labels[node] = solution.values[node] == BinaryEnergy::kOne ? offered[node] : kept[node];
  }
  Labeling labeling(model_.extent(), 1);
  Unflatten(labels, labeling);
  // This also refuses a move that gains less than its new label costs.
  const double before = best_.measurement().energy();
  const bool gained = best_.Offer(labeling).energy() < before;
  idle_moves_ = gained ? 0 : idle_moves_ + 1;
  if (whole) {
    const double bound = model_.profile().constant + solution.bound / scale_.scale;
    best_.OfferBound(model_.profile().integers() ? std::ceil(bound) : bound);
  }
  if (!jump || !gained) next_ = (next_ + 1) % moves_per_cycle();
  return 1;
}

int64_t QpboMoves::Capacity(double excess, double limit) const {
  return static_cast<int64_t>(std::min(excess * scale_.scale, limit));
}

BinaryEnergy QpboMoves::StateMove(const std::vector<Label>& kept,
                                  const std::vector<Label>& offered) const {
  const size_t edges = model_.weights().extent().pixels() * model_.weights().channels();
  BinaryEnergy energy(nodes_ + model_.labels(),
                      edges + (model_.label_costs().empty() ? 0 : nodes_));
  for (int row = 0, node = 0; row < model_.extent().rows(); ++row) {
    for (int x = 0, width = model_.extent().width; x < width; ++x, ++node) {
      const double stay = model_.unary().At(row, kept[node], x);
      const double take = model_.unary().At(row, offered[node], x);
      if (stay == take) continue;  // Both may be infinite.
      const int64_t gap = Capacity(std::abs(stay - take), scale_.gain_limit);
      energy.AddUnary(node, stay > take ? gap : 0, stay > take ? 0 : gap);
    }
  }
  ForEachEdge(model_, [&](Edge ends, const EdgeTable& table) {
    const auto cost = [&](int a, int b) { return Capacity(table.Excess(a, b), scale_.edge_limit); };
    const auto [p, q] = ends;
    energy.AddPair(ends, {cost(kept[p], kept[q]), cost(kept[p], offered[q]),
                          cost(offered[p], kept[q]), cost(offered[p], offered[q])});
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

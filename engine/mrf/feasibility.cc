#include "engine/mrf/feasibility.h"

#include <deque>

#include "engine/core/cancellation.h"
#include "engine/mrf/adjacency.h"

namespace gibbs::mrf {
namespace {

// The labels that each node may still take, with a trail by which to take strikes back.
class Domains {
 public:
  explicit Domains(const Model& model)
      : model_(model),
        adjacency_(model),
        labels_(model.labels()),
        width_(model.extent().width),
        allowed_(model.extent().pixels() * labels_),
        pending_(model.extent().pixels(), true) {
    for (int64_t node = 0; node < std::ssize(pending_); ++node) {
      ThrowIfCancelled();
      for (int label = 0; label < labels_; ++label)
        allowed_[node * labels_ + label] = Cost(node, label) != kForbidden;
      queue_.push_back(static_cast<int>(node));
    }
  }

  bool Allows(int64_t node, int label) const { return allowed_[node * labels_ + label]; }
  double Cost(int64_t node, int label) const {
    return model_.unary().At(static_cast<int>(node / width_), label,
                             static_cast<int>(node % width_));
  }
  std::string EmptiedName() const { return model_.NodeName(emptied_ / width_, emptied_ % width_); }
  size_t Mark() const { return trail_.size(); }

  // Leaves the node only this label, or every other one. False if some node then has none.
  bool Decide(int node, int label, bool only) {
    for (int other = 0; other < labels_; ++other) {
      if ((other != label) == only && Allows(node, other)) Strike(node, other);
    }
    return Propagate();
  }

  void Undo(size_t mark) {
    for (; trail_.size() > mark; trail_.pop_back()) allowed_[trail_.back()] = true;
  }

  bool Propagate() {
    bool consistent = true;
    for (; !queue_.empty(); queue_.pop_front()) {
      ThrowIfCancelled();
      const int node = queue_.front();
      pending_[node] = false;
      if (!consistent) continue;
      std::vector<int>& own = scratch_;
      own.clear();
      for (int label = 0; label < labels_; ++label) {
        if (Allows(node, label)) own.push_back(label);
      }
      consistent = !own.empty();
      emptied_ = node;
      ForEachNeighbor(model_, adjacency_, node / width_, node % width_,
                      [&](int row, int x, const EdgeTable& table, bool is_second) {
                        if (table.weight != 0 && consistent)
                          StrikeUnsupported(own, row * width_ + x, table, is_second);
                      });
    }
    return consistent;
  }

 private:
  void StrikeUnsupported(const std::vector<int>& own, int neighbor, const EdgeTable& table,
                         bool is_second) {
    for (int theirs = 0; theirs < labels_; ++theirs) {
      const auto goes_with = [&](int label) {
        return (is_second ? table(theirs, label) : table(label, theirs)) != kForbidden;
      };
      if (Allows(neighbor, theirs) && std::ranges::none_of(own, goes_with))
        Strike(neighbor, theirs);
    }
  }

  void Strike(int node, int label) {
    trail_.push_back(node * labels_ + label);
    allowed_[trail_.back()] = false;
    if (!pending_[node]) queue_.push_back(node);
    pending_[node] = true;
  }

  const Model& model_;
  Adjacency adjacency_;
  int64_t labels_;
  int width_;
  std::vector<bool> allowed_;
  std::vector<bool> pending_;
  std::deque<int> queue_;
  std::deque<int64_t> trail_;
  std::vector<int> scratch_;
  int emptied_ = 0;
};

// The hinted label if it is allowed, else the cheapest that is.
int Prefer(const Domains& domains, int node, int hinted, int labels) {
  int best = hinted;
  for (int label = 0; label < labels && !domains.Allows(node, hinted); ++label) {
    if (domains.Allows(node, label) &&
        (best == hinted || domains.Cost(node, label) < domains.Cost(node, best)))
      best = label;
  }
  return best;
}

}  // namespace

absl::StatusOr<Labeling> FindFeasible(const Model& model, const Labeling& hint) {
  constexpr absl::string_view kInfeasible = "pairwise: the problem is infeasible: ";
  Domains domains(model);
  GIBBS_REQUIRE(domains.Propagate(), kInfeasible, "the infinite costs leave ",
                domains.EmptiedName(), " no label");

  const auto nodes = static_cast<int>(model.extent().pixels());
  const int width = hint.width();
  Labeling labeling(model.extent(), 1);
  const auto label_of = [&](int node) -> Label& {
    return labeling.Row(node / width)[node % width];
  };
  std::vector<size_t> marks(nodes);
  // Undoing is what can take exponential time.
  auto undo_budget = 8 * int64_t{nodes} * model.labels() + (1 << 20);
  for (int node = 0; node < nodes; ++node) {
    marks[node] = domains.Mark();
    label_of(node) = Prefer(domains, node, hint.Row(node / width)[node % width], model.labels());
    if (domains.Decide(node, label_of(node), true)) continue;
    // Rule the choice out; if that fails too, the choice before it was wrong.
    for (bool consistent = false; !consistent; --node) {
      GIBBS_REQUIRE(node >= 0, kInfeasible, "every labeling pays an infinite cost");
      undo_budget -= static_cast<int64_t>(domains.Mark() - marks[node]) + 1;
      if (undo_budget < 0) {
        return absl::FailedPreconditionError(
            "pairwise: found no labeling that avoids the infinite costs; the problem may be "
            "infeasible, "
            "or give a feasible one as `initial`");
      }
      domains.Undo(marks[node]);
      consistent = domains.Decide(node, label_of(node), false);
    }
  }
  return labeling;
}

double FindFeasibleBytes(const ModelSize& size) {
  return static_cast<double>(size.extent.pixels()) * (8.5 * size.labels + 13) +
         Adjacency::Bytes(size) + Labeling::Bytes(size.extent, 1);
}

}  // namespace gibbs::mrf

#include "engine/labeling/decision_tree.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "engine/core/cancellation.h"

namespace gibbs::labeling {
namespace {

// Labeling takes time in proportion to the leaves, and the spatial prior gains little from more.
constexpr int kLeastLeafBudget = 64;
constexpr int kLeavesPerClass = 4;
constexpr size_t kMostBootstrap = 2048;
constexpr size_t kLeastLeafSize = 2;

class Grower {
 public:
  Grower(std::span<const Example* const> examples, int classes, RandomStream random)
      : classes_(classes),
        random_(random),
        sample_(std::min(examples.size(), kMostBootstrap)),
        order_(examples[0]->features.size()) {
    for (const Example*& drawn : sample_) drawn = examples[Draw(examples.size())];
    std::iota(order_.begin(), order_.end(), 0);
  }

  DecisionTree Grow() && {
    AddLeaf(sample_);
    const int budget = std::clamp(kLeavesPerClass * classes_, kLeastLeafBudget, kMaxLeaves);
    for (int leaves = 1; leaves < budget; ++leaves) {
      ThrowIfCancelled();
      Node& best = *std::ranges::max_element(nodes_, {}, &Node::gain);
      if (best.gain <= 0) break;
      best.gain = 0;
      best.first_child = nodes_.size();
      const std::span<const Example*> members = best.members;
      const auto rest =
          std::stable_partition(members.begin(), members.end(), [&best](const Example* example) {
            return example->features[best.feature] <= best.threshold;
          });
      AddLeaf(members.first(rest - members.begin()));
      AddLeaf(members.last(members.end() - rest));
    }
    DecisionTree tree;
    for (std::vector<size_t> pending = {0}; !pending.empty();) {
      const Node& node = nodes_[pending.back()];
      pending.pop_back();
      if (node.first_child != 0)
        pending.insert(pending.end(), {node.first_child + 1, node.first_child});
      Write(node, tree);
    }
    return tree;
  }

 private:
  struct Node {
    std::span<const Example*> members;
    // Its best split.
    double gain = 0;
    int feature = 0;
    float threshold = 0;
    size_t first_child = 0;  // None while it is a leaf.
  };

  size_t Draw(size_t limit) { return random_.Bits(draws_++) % limit; }

  void AddLeaf(std::span<const Example*> members) {
    Node& node = nodes_.emplace_back(Node{members});
    std::vector<int> counts(classes_);
    for (const Example* example : members) ++counts[example->label];
    if (std::ranges::max(counts) == std::ssize(members)) return;
    const auto tries = static_cast<size_t>(std::sqrt(order_.size()));
    // Constant features do not end the search.
    for (size_t tried = 0; tried < order_.size() && (tried < tries || node.gain <= 0); ++tried) {
      std::swap(order_[tried], order_[tried + Draw(order_.size() - tried)]);
      TrySplits(order_[tried], counts, node);
    }
  }

  // The impurity of n examples is n - (the sum of their classes' squared counts) / n.
  void TrySplits(int feature, std::vector<int> above, Node& node) {
    sorted_.clear();
    for (const Example* example : node.members)
      sorted_.emplace_back(example->features[feature], example->label);
    std::ranges::sort(sorted_, {}, &std::pair<float, int>::first);
    std::vector<int> below(classes_);
    double below_squares = 0;
    double above_squares = std::inner_product(above.begin(), above.end(), above.begin(), 0.0);
    const auto total = static_cast<double>(sorted_.size());
    const double unsplit = above_squares / total;
    for (size_t count = 1; count + kLeastLeafSize <= sorted_.size(); ++count) {
      const auto [value, label] = sorted_[count - 1];
      below_squares += 2 * below[label]++ + 1;
      above_squares -= 2 * --above[label] + 1;
      const float threshold = std::midpoint(value, sorted_[count].first);
      if (count < kLeastLeafSize || threshold >= sorted_[count].first) continue;
      const auto size = static_cast<double>(count);
      const double gain = below_squares / size + above_squares / (total - size) - unsplit;
      if (gain > node.gain) node = {node.members, gain, feature, threshold};
    }
  }

  static void Write(const Node& node, DecisionTree& tree) {
    if (node.first_child != 0) {
      tree.nodes.push_back(node.feature);
      tree.thresholds.push_back(node.threshold);
      return;
    }
    std::map<int, int> counts;
    for (const Example* example : node.members) ++counts[example->label];
    tree.nodes.push_back(-static_cast<int>(counts.size()));
    for (const auto& [label, count] : counts) {
      tree.classes.push_back(label);
      tree.counts.push_back(count);
    }
  }

  int classes_;
  RandomStream random_;
  uint64_t draws_ = 0;
  std::vector<const Example*> sample_;
  std::vector<int> order_;  // Of the features; shuffled as they are tried.
  std::vector<Node> nodes_;
  std::vector<std::pair<float, int>> sorted_;
};

}  // namespace

absl::Status DecisionTree::Validate(int features, int class_count) const {
  GIBBS_REQUIRE(nodes.size() < size_t{2} * kMaxLeaves, "nodes: a tree has at most ", kMaxLeaves,
                " leaves");
  int open = 1;  // Children still to come.
  size_t splits = 0;
  size_t entries = 0;
  for (const int node : nodes) {
    GIBBS_REQUIRE(open > 0, "nodes: they go on after the last leaf");
    GIBBS_REQUIRE(node < features && node >= -class_count, "nodes: ", node, " is not from ",
                  -class_count, " to ", features - 1);
    open += node >= 0 ? 1 : -1;
    (node >= 0 ? splits : entries) += node >= 0 ? 1 : -node;
  }
  GIBBS_REQUIRE(open == 0, "nodes: a leaf is missing");
  GIBBS_REQUIRE(
      thresholds.size() == splits &&
          std::ranges::all_of(thresholds, [](float value) { return std::isfinite(value); }),
      "thresholds: each split needs a finite one");
  GIBBS_REQUIRE(classes.size() == entries &&
                    std::ranges::all_of(classes, [=](int k) { return k >= 0 && k < class_count; }),
                "classes: the leaves need ", entries, " indices from 0 to ", class_count - 1);
  GIBBS_REQUIRE(counts.size() == entries && std::ranges::min(counts) > 0,
                "counts: the leaves need ", entries, ", each above 0");
  return absl::OkStatus();
}

DecisionTree GrowTree(std::span<const Example* const> examples, int classes, RandomStream random) {
  return Grower(examples, classes, random).Grow();
}

}  // namespace gibbs::labeling

#pragma once

#include <span>
#include <vector>

#include "engine/core/random.h"
#include "engine/core/status.h"

namespace gibbs::labeling {

// A classification tree, with its nodes in preorder.
struct DecisionTree {
  // A split's feature, from 0: values above its threshold go to the second child. For a leaf, minus
  // the number of classes that reached it.
  std::vector<int> nodes;
  std::vector<float> thresholds;  // Of each split.
  // For each leaf in turn: the indices of its classes, and their numbers of examples.
  std::vector<int> classes;
  std::vector<int> counts;

  // Errors name the field.
  absl::Status Validate(int features, int class_count) const;
};

inline constexpr int kMaxLeaves = 1024;

struct Example {
  std::vector<float> features;
  int label = 0;  // A class's index.
};

// One tree of a random forest (Breiman 2001). It is grown on a bootstrap sample, by the split that
// lowers the Gini impurity most among a random few of the features, best leaf first.
DecisionTree GrowTree(std::span<const Example* const> examples, int classes, RandomStream random);

}  // namespace gibbs::labeling

// Part of the public API.
namespace gibbs {
using labeling::DecisionTree;
}  // namespace gibbs

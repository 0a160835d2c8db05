#pragma once

#include <cstdint>
#include <optional>

#include "engine/mrf/costs.h"

namespace gibbs::mrf {

// Finite costs beyond this are refused, so that no sum or product overflows.
inline constexpr double kMaxCost = 1e100;

struct NodePosition {
  int row = 0;
  int x = 0;
};

// What one pass over a table of costs finds. Typical values are geometric means.
struct CostSummary {
  bool integers = true;
  // Unary: the sum of each node's least cost. Weights: their sum.
  double total = 0;
  double total_magnitude = 0;
  // Unary: the widest range of one node's finite costs. Weights: the greatest.
  double greatest = 0;
  // Unary: of the gap between a node's two least costs. Weights: of those above zero.
  double exponent_sum = 0;
  int64_t exponent_count = 0;
  bool has_forbidden = false;
  // The first node with an unusable value, and the first with every label forbidden.
  std::optional<NodePosition> invalid;
  std::optional<NodePosition> infeasible;

  // Zero when there is nothing to average.
  double Typical() const;
  CostSummary& operator+=(const CostSummary& later);
};

CostSummary SummarizeUnary(const Costs& unary);
CostSummary SummarizeWeights(const Costs& weights);

// What solvers need in order to choose their arithmetic.
struct CostProfile {
  CostSummary unary;
  CostSummary weights;
  bool integer_matrix = true;
  // Differences of cost smaller than this may be rounded inside a solver.
  double resolution = 1;
  bool resolution_given = false;
  // Past this an edge's cost acts as a hard constraint, and would only swamp the others.
  double hard_cost = 0;
  // The energy with every term at its own minimum: a lower bound.
  double constant = 0;
  // The most edges at one node.
  int degree = 0;

  bool integers() const { return unary.integers && weights.integers && integer_matrix; }
};

}  // namespace gibbs::mrf

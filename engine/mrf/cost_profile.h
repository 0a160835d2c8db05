#pragma once

#include <bit>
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
  // Unary: the widest range of one node's finite costs. Weights: the greatest size.
  double greatest = 0;
  bool has_negative = false;  // Of weights.
  // Unary: of the gap between a node's two least costs. Weights: of the sizes above zero.
  double exponent_sum = 0;
  int64_t exponent_count = 0;
  bool has_forbidden = false;
  // The first node with an unusable value, and the first with every label forbidden.
  std::optional<NodePosition> invalid;
  std::optional<NodePosition> infeasible;

  // Adds floor(log2(value)) to the typical value's sums, if the value is positive and finite.
  void CountExponent(double value) {
    const bool counted = value > 0 && value < kForbidden;
    const auto exponent = static_cast<int>(std::bit_cast<uint64_t>(value) >> 52) - 1023;
    exponent_sum += counted ? exponent : 0;
    exponent_count += counted ? 1 : 0;
  }
  // Zero when there is nothing to average.
  double Typical() const;
  CostSummary& operator+=(const CostSummary& later);
};

CostSummary SummarizeUnary(const Costs& unary);
CostSummary SummarizeWeights(const Costs& weights);

// The edges' weighted costs. An edge's range is its greatest finite cost less its least.
struct EdgeSummary {
  bool integers = true;
  bool has_forbidden = false;
  // Two labels, and every edge has cost(0, 0) + cost(1, 1) <= cost(0, 1) + cost(1, 0).
  bool submodular = false;
  double least_total = 0;      // The sum of each edge's least cost,
  double least_magnitude = 0;  // and of the sizes of those.
  double range_total = 0;
  double greatest_range = 0;
  double typical_range = 0;
  double typical_step = 0;  // From an edge's least cost to its next.
};

// What solvers need in order to choose their arithmetic.
struct CostProfile {
  CostSummary unary;
  CostSummary weights;
  EdgeSummary edges;
  // Differences of cost smaller than this may be rounded inside a solver.
  double resolution = 1;
  bool resolution_given = false;
  // Past this an edge's cost acts as a hard constraint, and would only swamp the others.
  double hard_cost = 0;
  // The energy with every term at its own minimum: a lower bound.
  double constant = 0;
  // The most edges at one node. A label cost counts as one.
  int degree = 0;

  bool integers() const { return unary.integers && edges.integers; }
};

}  // namespace gibbs::mrf

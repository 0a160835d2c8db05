#pragma once

#include <functional>
#include <vector>

#include "engine/mrf/solve.h"
#include "tests/support/scenes.h"

namespace gibbs {

// A discrete energy as flat lists, evaluated without any of the engine's code.
struct PlainMrf {
  struct Link {
    int first;
    int second;
    int direction;  // In a grid.
    double weight;
    LabelMatrix table;  // In place of `matrix`, on all links or on none.
  };
  using Labels = std::vector<int>;

  // All of a grid's edges, or about two random ones a node. Costs and weights come from the
  // functions.
  PlainMrf(Extent size, Topology kind, LabelMatrix pairwise, Dice& dice,
           const std::function<double()>& cost, const std::function<double()>& weight);

  int nodes() const { return static_cast<int>(extent.pixels()); }
  double Energy(const Labels& labels) const;
  // Calls `visit(labels, energy)` for every labeling.
  void Enumerate(const std::function<void(const Labels&, double)>& visit) const;
  double Minimum() const;

  absl::StatusOr<Model> ToModel() const;
  Labeling ToLabeling(const Labels& labels) const;

  struct Solution {
    Labels labels;
    MrfResult result;
  };
  absl::StatusOr<Solution> Solve(const MrfOptions& options, const Labels& initial = {}) const;

  Extent extent;
  Topology topology;
  LabelMatrix matrix;
  std::vector<std::vector<double>> unary;  // By node, then label.
  std::vector<Link> links;
  std::vector<double> label_costs;
};

inline constexpr std::array kAllTopologies = {Topology::kGrid4,    Topology::kGrid8,
                                              Topology::kVolume6,  Topology::kEdgeList,
                                              Topology::kVolume18, Topology::kVolume26};

// Expects each stage of a run to report its start and an end that is no higher, and the fraction of
// the job to rise to 1.
void ExpectDescendingStages(const std::function<void(RunControl&)>& run);

// A matrix whose entries are `entry(a, b)`.
LabelMatrix MakeMatrix(int labels, const std::function<double(int, int)>& entry);

}  // namespace gibbs

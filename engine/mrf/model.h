#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/core/driver.h"
#include "engine/core/status.h"
#include "engine/mrf/cost_profile.h"
#include "engine/mrf/costs.h"
#include "engine/mrf/label_matrix.h"
#include "engine/mrf/topology.h"

namespace gibbs::mrf {

inline constexpr int kMaxLabels = 2048;

// The sizes from which memory is estimated. The nodes of an edge list form a single row.
struct ModelSize {
  Extent extent;
  int labels = 0;
  Topology topology = Topology::kGrid4;
  int64_t edges = 0;  // Of an edge list.
  // Costs are single precision, with a resolution that 32-bit integers hold.
  bool narrow = false;
  int64_t tables = 0;    // The matrices in ModelTerms::tables.
  bool general = false;  // See Model::general().
};

// E(x) = sum over nodes p of unary(p, x_p) + sum over edges (p, q) of weight(p, q) V(x_p, x_q)
//        + sum over the labels l that x uses of label_cost(l).
struct ModelTerms {
  Costs unary;  // One channel a label.
  LabelMatrix pairwise;
  Topology topology = Topology::kGrid4;
  // One channel for each of Offsets(topology), or one row with a weight for each of `edges`.
  // Zero means no edge, even where V is kForbidden. Empty means all ones. A weight may be
  // negative where V is finite.
  Costs weights;
  std::vector<Edge> edges;
  // Differences of cost below this do not matter, so solvers may use narrow integers. Unset:
  // integer costs are kept exact, and others to a small share of their typical differences.
  std::optional<double> resolution;
  // In place of `pairwise`: L x L matrices, row by row. There is one for each direction of a grid,
  // or one for each of `edges`, or one for each pixel in raster order and each of its directions.
  std::vector<double> tables;
  std::vector<double> label_costs;  // None, or one for each label, at least 0.
};

// The costs of one edge, for label a at its first end and b at its second.
struct EdgeTable {
  double operator()(int a, int b) const { return weight == 0 ? 0 : weight * Entry(a, b); }
  // Less the edge's least cost, so never negative.
  double Excess(int a, int b) const { return weight == 0 ? 0 : weight * (Entry(a, b) - cheapest); }
  double Entry(int a, int b) const { return entries[a * labels + b]; }

  const double* entries;
  int labels;
  double weight;
  double cheapest;  // The entry that costs least at this weight's sign.
};

// A pairwise Markov random field whose terms have been checked.
class Model {
 public:
  static absl::StatusOr<Model> Create(ModelTerms terms);
  // An upper bound on the memory of a model's terms.
  static double Bytes(const ModelSize& size);

  const Costs& unary() const { return terms_.unary; }
  const Costs& weights() const { return terms_.weights; }
  const LabelMatrix& pairwise() const { return terms_.pairwise; }
  Topology topology() const { return terms_.topology; }
  const std::vector<Edge>& edges() const { return terms_.edges; }
  Extent extent() const { return terms_.unary.extent(); }
  int labels() const { return terms_.unary.channels(); }
  const CostProfile& profile() const { return profile_; }

  const std::vector<double>& label_costs() const { return terms_.label_costs; }

  // Every edge costs pairwise() times a weight of at least 0, which the fastest kernels need.
  bool uniform() const { return terms_.tables.empty() && !profile_.weights.has_negative; }
  // It is not uniform, or has label costs, or has two labels that no single cut can settle. Solvers
  // then hold a grid's edges as a list.
  bool general() const {
    return !uniform() || !label_costs().empty() || (labels() == 2 && !profile_.edges.submodular);
  }

  // The edge from pixel `x` of a row in a direction, or with both of those 0, edge `x` of a list.
  EdgeTable Table(int row, int direction, int x) const {
    const size_t index = (size_t{1} * row * weights().extent().width + x) * pixel_step_ +
                         size_t{1} * direction * direction_step_;
    const double weight = weights().At(row, direction, x);
    const double* entries = (terms_.tables.empty() ? pairwise().values() : terms_.tables).data();
    return {entries + index * labels() * labels(), labels(), weight,
            weight < 0 ? ranges_[index].greatest : ranges_[index].least};
  }

  // The energy in double precision, from the costs as given.
  Measurement Evaluate(const Labeling& labeling) const;

  // "pixel (x, y)", "voxel (x, y, z)" or "node x", for messages.
  std::string NodeName(int row, int x) const;

 private:
  // Of the finite entries of one matrix.
  struct TableRange {
    double least = 0;
    double greatest = 0;
    double step = 0;  // From the least to the next.
    bool has_forbidden = false;
  };

  explicit Model(ModelTerms terms) : terms_(std::move(terms)) {}
  absl::Status CheckShapes() const;
  void CompleteWeights();
  absl::Status CheckValues() const;
  absl::Status IndexTables();
  absl::Status SummarizeEdges();
  double UsedLabelCosts(const Labeling& labeling) const;

  ModelTerms terms_;
  CostProfile profile_;
  std::vector<TableRange> ranges_;
  // From one edge's matrix to that of the next pixel, and of the next direction.
  int pixel_step_ = 0;
  int direction_step_ = 0;
};

}  // namespace gibbs::mrf

// Part of the public API.
namespace gibbs {
using mrf::kMaxLabels;
using mrf::Model;
using mrf::ModelSize;
using mrf::ModelTerms;
}  // namespace gibbs

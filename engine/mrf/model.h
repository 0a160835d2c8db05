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
};

// E(x) = sum over nodes p of unary(p, x_p) + sum over edges (p, q) of weight(p, q) V(x_p, x_q).
struct ModelTerms {
  Costs unary;  // One channel a label.
  LabelMatrix pairwise;
  Topology topology = Topology::kGrid4;
  // One channel for each of Offsets(topology), or one row with a weight for each of `edges`.
  // Zero means no edge, even where V is kForbidden. Empty means all ones.
  Costs weights;
  std::vector<Edge> edges;
  // Differences of cost below this do not matter, so solvers may use narrow integers. Unset:
  // integer costs are kept exact, and others to a small share of their typical differences.
  std::optional<double> resolution;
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

  // The energy in double precision, from the costs as given.
  Measurement Evaluate(const Labeling& labeling) const;

  // "pixel (x, y)", "voxel (x, y, z)" or "node x", for messages.
  std::string NodeName(int row, int x) const;

 private:
  explicit Model(ModelTerms terms) : terms_(std::move(terms)) {}
  absl::Status CheckShapes() const;
  void CompleteWeights();
  absl::Status CheckValues() const;

  ModelTerms terms_;
  CostProfile profile_;
};

}  // namespace gibbs::mrf

// Part of the public API.
namespace gibbs {
using mrf::kMaxLabels;
using mrf::Model;
using mrf::ModelSize;
using mrf::ModelTerms;
}  // namespace gibbs

#pragma once

#include <optional>
#include <vector>

#include "engine/mrf/model.h"

namespace gibbs::mrf {

// In the order of the API's DiscreteSolver.
enum class MrfSolver {
  kAuto = 1,
  kTrws,
  kMaxflow,
  kExpansion,
  kSwap,
  kBeliefPropagation,
  kSumProduct,
  kIcm,
  kAnnealing,
  kLifting,
  kQpbo,
};

// In the order of the API's Cooling.
enum class Cooling { kGeometric = 1, kLinear, kLogarithmic };

// What is unset follows from the effort or the costs.
struct MrfOptions {
  MrfSolver solver = MrfSolver::kAuto;
  Effort effort = Effort::kDefault;
  uint64_t seed = 0;
  std::optional<int> max_iterations;
  std::optional<double> tolerance;  // Of the gap to the lower bound, relative to the energy.
  double change_rate = 0;           // ICM stops when a sweep changes at most this share of labels.
  double temperature = 1;           // Probabilities are proportional to exp(-E / temperature).
  std::optional<double> start_temperature;
  std::optional<double> end_temperature;
  Cooling cooling = Cooling::kGeometric;
  // Lets an explicit move run on a matrix that it does not fit, by raising the offending terms.
  bool truncate_moves = false;
  bool isotropic = false;  // For lifting; it changes the energy.
  bool confidence = false;
  bool marginals = false;
  // Lets auto end with QPBO moves on any matrix that is no metric, as it does on general models.
  bool qpbo_moves = false;

  absl::Status Validate() const;
};

struct MrfResult {
  Labeling labeling;
  Image confidence;  // If asked for: the marginal probability of each node's label.
  std::vector<MrfSolver> solvers;
  SolveSummary summary;
  Image marginals;  // If asked for: the probability of every label, one channel each.
};

// Whether the solver auto needs only one cut.
inline bool OneCutSuffices(const LabelMatrix& matrix) {
  return matrix.labels() == 2 && matrix.CheckSwap().ok();
}

// Minimises a model's energy. `initial` may be empty; otherwise the result is no worse than it,
// except with sum-product, which picks each node's most probable label.
absl::StatusOr<MrfResult> SolveMrf(const Model& model, const MrfOptions& options, Labeling initial,
                                   RunControl& control);

// Whether ModelSize::narrow holds for this model.
bool IsNarrow(const Model& model);

// An upper bound on the memory that SolveMrf allocates, its result included.
double SolveMrfBytes(const ModelSize& size, const MrfOptions& options);

}  // namespace gibbs::mrf

// Part of the public API.
namespace gibbs {
using mrf::Cooling;
using mrf::MrfOptions;
using mrf::MrfResult;
using mrf::MrfSolver;
using mrf::OneCutSuffices;
using mrf::SolveMrf;
using mrf::SolveMrfBytes;
}  // namespace gibbs

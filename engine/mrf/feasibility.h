#pragma once

#include "engine/mrf/model.h"

namespace gibbs::mrf {

// Looks for a labeling that pays no infinite cost, close to `hint`. Arc consistency strikes out the
// labels that no neighbour can go with; nodes are then fixed one by one, and a choice that leaves
// some node no label is undone. The problem is NP-hard in general, so the search is bounded.
// INVALID_ARGUMENT: there is provably none. FAILED_PRECONDITION: none was found.
absl::StatusOr<Labeling> FindFeasible(const Model& model, const Labeling& hint);

double FindFeasibleBytes(const ModelSize& size);

}  // namespace gibbs::mrf

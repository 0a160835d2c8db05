#pragma once

#include <array>
#include <vector>

#include "engine/mrf/solve.h"
#include "engine/stereo/aggregation.h"
#include "engine/stereo/matching_costs.h"

namespace gibbs::stereo {

inline LabelMatrix PriorMatrix(const DisparityPrior& prior, int labels) {
  return LabelMatrix::Truncated(labels, prior.weight, prior.power, prior.limit);
}

// Small pairs are worth searching in full, which finds objects too small for a rough match.
inline bool IsLarge(Extent extent, DisparityRange range) {
  return extent.pixels() * range.count() > 1 << 25;
}

struct MatchOptions {
  DisparityRange range;
  DisparityPrior prior;  // With weight 0, each pixel takes its cheapest disparity.
  MrfOptions solver;     // Its `confidence` asks for the distinctness.
  // Matches only the left view, if there is a rough match to check it against.
  bool left_only = false;
};

struct PairMatch {
  std::array<ViewMatch, 2> views;  // Left and right.
  std::vector<MrfSolver> solvers;
  SolveSummary summary;
};

// Matches, aggregates and labels both views, to a fraction of a pixel, in overlapping tiles that
// bound the memory. Each tile of a large pair searches only near the valid disparities of `rough`,
// unless that is null. It is one stage, whose energy is the sum over the tiles of both views; until
// its tile is done, a pixel is unmatched and pays more than any match.
absl::StatusOr<PairMatch> MatchViews(const std::array<StereoView, 2>& views,
                                     const MatchOptions& options, const PairMatch* rough,
                                     RunControl& control);

// An upper bound on its memory, its result included.
double MatchViewsBytes(Extent extent, const MatchOptions& options, int threads);

}  // namespace gibbs::stereo

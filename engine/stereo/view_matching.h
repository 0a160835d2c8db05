#pragma once

#include <vector>

#include "engine/mrf/solve.h"
#include "engine/stereo/matching_costs.h"

namespace gibbs::stereo {

inline LabelMatrix PriorMatrix(const DisparityPrior& prior, int labels) {
  return LabelMatrix::Truncated(labels, prior.weight, prior.power, prior.limit);
}

struct MatchOptions {
  DisparityRange range;
  DisparityPrior prior;  // With weight 0, each pixel takes its cheapest disparity.
  MrfOptions solver;     // Its `confidence` asks for the distinctness.
};

struct ViewMatch {
  Image disparity;
  Image distinctness;  // If asked for.
  std::vector<MrfSolver> solvers;
  SolveSummary summary;
};

// Whether a view is matched in overlapping tiles, which bound the memory.
bool NeedsTiles(Extent extent, int labels);

// Matches, aggregates and labels one view, to a fraction of a pixel. Each tile searches only near
// the values of `rough`, a disparity map of any size in this view's pixels, unless that is empty.
absl::StatusOr<ViewMatch> MatchView(const StereoSearch& search, const MatchOptions& options,
                                    const Image& rough, CostVolume& volume, RunControl& control);

// An upper bound on the memory of the volume and of MatchView.
double MatchViewBytes(Extent extent, const MatchOptions& options);

}  // namespace gibbs::stereo

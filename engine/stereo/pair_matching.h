#pragma once

#include <array>
#include <optional>

#include "engine/motion/exposure.h"
#include "engine/stereo/view_matching.h"

namespace gibbs::stereo {

struct AlignedMatch {
  std::array<StereoView, 2> views;  // The right one is realigned.
  Misalignment misalignment;
  PairMatch match;
};

// Matches a pair from coarse to fine. A rough match of smaller copies narrows each tile's range,
// and guides the estimate of the misalignment, unless that is given.
absl::StatusOr<AlignedMatch> MatchPair(const motion::PicturePair& pair, const MatchOptions& options,
                                       std::optional<Misalignment> misalignment,
                                       RunControl& control);

// An upper bound on its memory, its result included.
double MatchPairBytes(Extent extent, int channels, const MatchOptions& options, int threads);

// The disparities of what can be matched in small copies of two images of one size, and some to
// spare. It crosses zero only if a fair part of the scene does.
absl::StatusOr<DisparityRange> EstimateRange(const Image& left, const Image& right, Effort effort);

double EstimateRangeBytes(Extent extent, int channels, int threads);

}  // namespace gibbs::stereo

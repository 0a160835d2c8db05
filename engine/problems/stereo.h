#pragma once

#include <optional>
#include <vector>

#include "engine/mrf/solve.h"
#include "engine/stereo/disparity.h"

namespace gibbs {

// In the order of the API's StereoModel and StereoPrior.
enum class StereoModel { kRobust = 1, kClassic, kPlanes };
enum class StereoPrior { kPotts = 1, kLinear, kQuadratic };

// What is unset is chosen from the data or the effort.
struct StereoOptions {
  std::optional<StereoModel> model;
  std::optional<DisparityRange> range;
  std::optional<StereoPrior> prior;
  std::optional<double> lambda;
  std::optional<double> truncation;

  // Of the classic model.
  std::optional<int> cost_power;
  std::optional<double> cost_limit;
  std::optional<double> contrast;
  std::optional<double> contrast_boost;
  bool whole_numbers = false;

  MrfOptions solver;
  bool solver_given = false;

  // Unset: estimated, except for the classic model. It is removed before matching.
  std::optional<Misalignment> misalignment;

  StereoModel ChooseModel() const;
  absl::Status Validate(Extent extent) const;
};

struct StereoResult {
  Image disparity;   // Left pixel (x, y) is the right one's (x - d, y).
  Image confidence;  // If the solver's options ask for it.
  DisparityRange range;
  DisparityPrior prior;
  std::vector<MrfSolver> solvers;
  SolveSummary summary;
  Misalignment misalignment;
};

// The disparities of what can be matched in small copies of the pair, and some to spare.
absl::StatusOr<DisparityRange> EstimateDisparities(const Image& left, const Image& right,
                                                   Effort effort = Effort::kDefault);

// The images are rectified and of one size. An unset range is estimated.
absl::StatusOr<StereoResult> MatchStereo(const Image& left, const Image& right,
                                         const StereoOptions& options, RunControl& control);

// An upper bound on the memory of EstimateDisparities and, given a range, MatchStereo with its
// result.
double StereoBytes(Extent extent, int channels, const StereoOptions& options, int threads);

}  // namespace gibbs

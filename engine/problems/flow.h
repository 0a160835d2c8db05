#pragma once

#include <optional>

#include "engine/core/overlapping_tiles.h"
#include "engine/motion/flow_model.h"

namespace gibbs {

// What is unset is chosen from the model or the effort.
struct FlowOptions {
  std::optional<FlowModel> model;
  std::optional<double> lambda;
  std::optional<int> radius;
  std::optional<double> step;
  MrfOptions solver;  // Its effort is the job's.
  bool solver_given = false;
  bool occlusions = false;
  // A flow to refine, in place of the search for matches. It must outlive the call.
  const Image* initial = nullptr;
  double tile_bytes = kTileBytes;

  FlowModel ChooseModel() const {
    return model.value_or(radius || step || solver_given ? FlowModel::kDiscrete
                                                         : FlowModel::kRobust);
  }
  FlowWindow Window() const { return {radius.value_or(5), step.value_or(1)}; }
  absl::Status Validate() const;
};

struct FlowResult : DiscreteFlow {
  // If asked for: 255 where the flow leaves the picture or the backward flow does not return, else
  // 0.
  Labeling occlusions;
  double lambda = 0;
};

// First pixel (x, y) is the second's (x + u, y + v). The images have one size.
absl::StatusOr<FlowResult> ComputeFlow(const Image& first, const Image& second,
                                       const FlowOptions& options, RunControl& control);

// An upper bound on the memory that ComputeFlow allocates, its result included.
double FlowBytes(Extent extent, int channels, const FlowOptions& options);

}  // namespace gibbs

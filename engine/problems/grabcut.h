#pragma once

#include <optional>

#include "engine/labeling/grabcut/hints.h"
#include "engine/mrf/solve.h"

namespace gibbs {

struct GrabCutOptions {
  std::optional<double> weight;   // The cost in nats of a unit of boundary through flat colour.
  std::optional<int> components;  // Gaussians for the object, and for the background.
  std::optional<int> rounds;      // Of fitting and cutting.
  Topology topology = Topology::kGrid8;
  MrfOptions solver;

  absl::Status Validate() const;
};

struct GrabCutResult {
  Labeling mask;     // 255 on the object, else 0.
  Image confidence;  // If the solver's options ask for it.
  double weight = 0;
  int components = 0;
  int64_t object_pixels = 0;
  std::vector<MrfSolver> solvers;
  SolveSummary summary;
};

// GrabCut (Rother, Kolmogorov and Blake 2004): minimises
//   sum of -log p(colour | mixture of the pixel's side) + weight * sum of exp(-beta |dcolour|^2)
// over the cut edges, by turns in the two mixtures and in the cut. The turns are taken on a reduced
// image, and only the last cut at full size.
absl::StatusOr<GrabCutResult> GrabCut(const Image& image, const GrabCutHints& hints,
                                      const GrabCutOptions& options, RunControl& control);

// An upper bound on the memory that GrabCut allocates, its result included.
double GrabCutBytes(Extent extent, int channels, const GrabCutOptions& options);

}  // namespace gibbs

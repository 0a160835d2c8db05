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
  bool matte = false;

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
  // If the options ask for a matte: the object's opacity from 0 to 1, and the image with the
  // background's colour taken out of the pixels that are partly transparent.
  Image matte;
  Image foreground;
};

// GrabCut (Rother, Kolmogorov and Blake 2004): minimises
//   sum of -c log p(colour | mixture of the pixel's side) + sum over the background of prior(pixel)
//   + weight * sum over the cut edges of exp(-beta |dcolour|^2)
// by turns in the two mixtures and in the cut. The prior comes from the box (see LocateObject), and
// c is the greater the better colour parts the two sides; without a box they are 0 and 1. The turns
// are taken on a reduced image, and only the last cut at full size.
absl::StatusOr<GrabCutResult> GrabCut(const Image& image, const GrabCutHints& hints,
                                      const GrabCutOptions& options, RunControl& control);

// An upper bound on the memory that GrabCut allocates, its result included.
double GrabCutBytes(Extent extent, int channels, const GrabCutOptions& options);

}  // namespace gibbs

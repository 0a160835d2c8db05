#pragma once

#include <cstdint>

#include "engine/core/driver.h"
#include "engine/core/status.h"
#include "engine/stereo/matching_costs.h"

namespace gibbs::stereo {

// Improves a view's disparity with planes as labels, after Taniai et al. (2018). In each round
// every tile offers its commonest planes, planes fitted to the disparity and random changes of
// them; their costs are aggregated along the planes, and a Potts model picks one for each pixel.
// Returns the sum of the last round's energies.
absl::StatusOr<SolveSummary> FitSlantedPlanes(const StereoSearch& search, DisparityRange range,
                                              uint64_t seed, Image& disparity, RunControl& control);

// An upper bound on its memory, with so many threads.
double SlantedPlanesBytes(Extent extent, int labels, int threads);

}  // namespace gibbs::stereo

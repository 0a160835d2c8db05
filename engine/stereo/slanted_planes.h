#pragma once

#include <cstdint>

#include "engine/core/driver.h"
#include "engine/core/status.h"
#include "engine/stereo/matching_costs.h"
#include "engine/stereo/surfaces.h"

namespace gibbs::stereo {

// Improves a view's disparity with planes as labels, after Taniai et al. (2018). In each round
// every tile offers its commonest planes, planes fitted to the disparity and random changes of
// them; their costs are aggregated along the planes, and a Potts model picks one for each pixel.
// Each round is a stage, whose energy is the sum over its tiles, and which starts from the offers
// nearest to the present disparities.
absl::StatusOr<SolveSummary> FitSlantedPlanes(const StereoSearch& search, DisparityRange range,
                                              uint64_t seed, const Surfaces& start,
                                              Image& disparity, RunControl& control);

// An upper bound on its memory, with so many threads.
double SlantedPlanesBytes(Extent extent, int labels, int threads);

}  // namespace gibbs::stereo

#pragma once

#include <functional>
#include <vector>

#include "engine/mrf/edge_weights.h"

namespace gibbs::labeling {

// floor + (1 - floor) exp(-d / 2 mean(d)), where d is the squared difference across the edge,
// summed over bands that are multiplied by `scales`. The mean is over the `used` pixels of
// `typical`. `image` must outlive the result.
mrf::Affinity ContrastAffinity(const Image& image, const Image& typical, const Image& used,
                               std::vector<float> scales, Topology topology, float floor);

}  // namespace gibbs::labeling

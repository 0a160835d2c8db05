#pragma once

#include "engine/labeling/labeler.h"

namespace gibbs {

// Minimises sum of cost(class | pixel) + weight * sum over edges of affinity * V(class, class').
// A large image is labelled in overlapping tiles, with one model for all.
absl::StatusOr<LabelResult> LabelPixels(LabelInput input, const LabelOptions& options,
                                        RunControl& control);

// Whether such an image is, so that its bands may as well come from a source.
bool IsLabelledInTiles(Extent extent, int bands, int classes, const LabelOptions& options,
                       bool has_matrix);

// An upper bound on the memory that LabelPixels allocates, its result included. Bands that are
// labelled whole do not count, wherever they come from.
double LabelPixelsBytes(Extent extent, int bands, int classes, const LabelOptions& options,
                        bool has_matrix);

}  // namespace gibbs

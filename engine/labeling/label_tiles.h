#pragma once

#include "engine/labeling/labeler.h"

namespace gibbs::labeling {

// The tiles in which an image is labelled.
OverlappingTiles LabelTiles(Extent extent, int bands, int classes, const LabelOptions& options,
                            bool has_matrix);

// Estimates any gain once on a reduced copy, and the model, its weight and its calibration once on
// a mosaic (mosaic.h). Then it applies those to each tile.
absl::StatusOr<LabelResult> LabelInTiles(const LabelInput& input, int classes,
                                         const OverlappingTiles& tiles, const LabelOptions& options,
                                         RunControl& control);

// An upper bound on its memory, beyond LabelSamplesBytes() of the largest tile.
double LabelInTilesBytes(Extent extent, Extent tile, int bands, int classes,
                         const LabelOptions& options);

}  // namespace gibbs::labeling

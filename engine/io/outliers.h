#pragma once

#include "engine/io/validity.h"

namespace gibbs::io {

// Marks the samples that lie so far beyond their channel's usual range that they would set every
// scale: hot pixels and, if `fills`, regions of one extreme value. A bright spot with a slope, such
// as a star, is neither.
void MarkOutliers(const Image& pixels, bool fills, Validity& validity);

}  // namespace gibbs::io

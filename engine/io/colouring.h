#pragma once

#include <array>

#include "engine/core/planes.h"

namespace gibbs::io {

// Pictures of fields, in RGB from 0 to 255.

std::array<float, 3> ColourOfLabel(int label);

// By the Turbo colour map, from blue at `least` to red at `greatest`.
Image ColourScalars(const Image& values, double least, double greatest);

// By the colour wheel of Baker et al. (2011): hue is the direction, and the longest vector is
// saturated.
Image ColourFlow(const Image& flow);
float LongestVector(const Image& flow);

// A colour for each label over the bands' brightness. Label 0 is left grey. A label's colour
// depends on its value alone, so that pictures can be compared.
Labeling DrawOverlay(const Image& bands, const Labeling& labels);

}  // namespace gibbs::io

#pragma once

#include "engine/mrf/model.h"

namespace gibbs {

// 8-bit RGB: a colour for each label over the bands' brightness. Label 0 is left grey. A label's
// colour depends on its value alone, so that pictures can be compared.
Labeling DrawOverlay(const Image& bands, const Labeling& labels);

}  // namespace gibbs

#pragma once

#include "engine/core/planes.h"

namespace gibbs::jobs {

// 8-bit RGB: a colour for each label over the bands' brightness. Label 0 is left grey. A label's
// colour depends on its value alone, so that pictures can be compared.
Labeling DrawOverlay(const Image& bands, const Labeling& labels);

}  // namespace gibbs::jobs

#pragma once

#include <memory>

#include "engine/variational/operators/linear_operator.h"

namespace gibbs::variational {

// Multiplies each value by its own factor. The factors may change between uses, but not their size.
Operator Diagonal(std::shared_ptr<const Image> factors);

// max(value / unit, floor)^exponent for each value, where floor > 0.
Image Powers(const Image& image, float unit, float floor, float exponent);

}  // namespace gibbs::variational

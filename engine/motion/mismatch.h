#pragma once

#include "engine/core/planes.h"

namespace gibbs::motion {

// Each pixel's mean absolute difference of the two slopes and, 0.3 times, of the value, up to 12.
// Where `inside` is 0 it is `outside`.
Image Mismatch(const Image& first, const Image& warped, const Image& inside, float outside);

// 1 where a flow stays in the picture and the backward flow leads back, else 0 (Sundaram, Brox and
// Keutzer 2010).
Image FindReturning(const Image& forward, const Image& backward);

}  // namespace gibbs::motion

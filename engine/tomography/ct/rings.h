#pragma once

#include <optional>

#include "engine/tomography/ct/sinogram.h"

namespace gibbs::tomography {

// A detector whose gain is off adds one offset to all its line integrals, which reconstructs to a
// ring. This subtracts each detector's offset: the median over the views of what it has beyond its
// neighbours. It discards the detectors that no offset explains, and returns how many.
//
// A true ring around the `axis`, such as a tube's wall, casts the same stripe on both sides of it.
// Such pairs are kept.
int RemoveRings(std::optional<double> axis, Sinogram& sinogram);

}  // namespace gibbs::tomography

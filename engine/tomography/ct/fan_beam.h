#pragma once

#include "engine/tomography/ct/beam.h"
#include "engine/variational/operators/linear_operator.h"

namespace gibbs::tomography {

// Line integrals from a point source to a flat detector, of an image as FourierRadon takes it. Each
// ray of a fan is a ray of some parallel view, so this is FourierRadon at closely spaced angles,
// and then cubic interpolation along the detector and between those angles.
variational::Operator FanBeam(int size, const Beam& beam);

// An upper bound on its memory.
double FanBeamBytes(int size, int detectors, int views);

}  // namespace gibbs::tomography

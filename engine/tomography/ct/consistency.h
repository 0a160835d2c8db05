#pragma once

#include "engine/core/planes.h"
#include "engine/tomography/ct/beam.h"

namespace gibbs::tomography {

// How well views agree with each other, without reconstructing them.
//
// Let P(angle, f) be the spectrum of a view, about the axis. If the views are those of one object
// within a radius R, then P has no harmonics of the angle beyond 2 pi R f; and, since opposite
// views mirror each other, its real part has only even ones and its imaginary part only odd ones.
// These are the conditions of Helgason and Ludwig. What least squares leaves of P is the misfit.
// The views' slopes are taken in their place, which weighs edges more than shading.
// Moving the axis only turns P's phase, so the misfit is a short Fourier series in the axis.
struct Consistency {
  double axis = 0;
  double misfit = 0;        // As a share of the energy of the views' slopes, from 0 to 1.
  double beyond_noise = 0;  // The part of that share which noise does not explain.
};

// With `seek_axis`, the beam's axis gives way to one that fits clearly better. Too few views or
// detectors to judge by have no misfit.
Consistency MeasureConsistency(const Image& views, const Beam& beam, bool seek_axis);

}  // namespace gibbs::tomography

#pragma once

#include "engine/tomography/ct/beam.h"
#include "engine/variational/operators/linear_operator.h"

namespace gibbs::tomography {

// Parallel-beam line integrals of a square image of one channel, whose pixel size / 2 is on the
// axis. The result has a row for each view.
//
// By the Fourier slice theorem, a view's spectrum is a line through the image's. That line is
// interpolated from a DFT of twice the size with a Kaiser-Bessel kernel of 4 x 4 taps (Fessler and
// Sutton 2003), to about 1 part in 1000, in a time of size^2 log(size) + views * size. Pixels and
// detectors have a width of 1, which multiplies the spectrum by sinc^2.
variational::Operator FourierRadon(int size, const Beam& beam);

// An upper bound on its memory.
double FourierRadonBytes(int size, int detectors, int views);

// Power iteration comes close from below at once, since a Radon transform's greatest eigenvalue is
// twice the next.
inline double ProjectorNormSquared(variational::LinearOperator& projector) {
  return 1.05 * variational::MeasureNormSquared(projector, 6);
}

}  // namespace gibbs::tomography

#pragma once

#include "engine/core/planes.h"
#include "engine/tomography/ct/beam.h"

namespace gibbs::tomography {

// The views of one slice, a row each.
struct Sinogram {
  // Marks a sample as not measured.
  void Discard(int view, int detector);
  // Gives those samples values on a straight line between their neighbours in the view.
  void FillDiscarded();

  Image values;
  Image known;  // Empty if all were measured; else 1 for those that were, and 0 for the others.
};

// The sum of the squares of the values that were measured.
double KnownSquares(const Image& values, const Image& known);

// A detector's mean over the views; `count` detectors from `first` on are averaged.
double DetectorMean(const Image& views, int first, int count);

// The deviation of white noise, from second differences along the detector.
double DetectorNoise(const Image& views);

// Whether the sample's shadow reaches beyond an end of the detector.
bool IsTruncated(const Image& views);

// Adds detectors until they cover `radius` on either side of the axis, and moves the beam's axis to
// match. They count as not measured. Their values fall smoothly to 0, so that a ramp filter meets
// no step, which would become a bright rim.
void Widen(double radius, Sinogram& sinogram, Beam& beam);

}  // namespace gibbs::tomography

#pragma once

#include <optional>
#include <vector>

#include "engine/tomography/ct/projections.h"

namespace gibbs::tomography {

// Samples whose order, values, angles and axis are settled.
struct Scan {
  Projections projections;
  Beam beam;
  std::optional<double> angle_step;  // In degrees, if no angles were given.
  bool truncated = false;            // The sample is wider than the detector.
};

// The order that is given, or else that the number of angles implies, or else scikit-image's.
SinogramOrder StatedOrder(Extent samples, int angles, const ScanOptions& options);

// The side of a pixel, in the unit of the options' lengths.
double PixelSize(const ScanOptions& options);

// Measures the consistency of each reading that the options leave open, and takes one other than
// the usual if it fits clearly better. If the views still contradict each other, or fit a reading
// that the options rule out, the error names the likely cause. `degrees` may be empty. Attenuation
// makes the views of emission disagree, so only `transmission` has its axis sought and its misfit
// limited.
absl::StatusOr<Scan> InterpretScan(const Image& samples, const FlatField& field,
                                   const std::vector<double>& degrees, const ScanOptions& options,
                                   bool transmission);

}  // namespace gibbs::tomography

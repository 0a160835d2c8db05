#pragma once

#include <optional>

#include "engine/core/planes.h"

namespace gibbs::tomography {

// Both in the order of the API's enums.
enum class SinogramOrder { kDetectorsFirst = 1, kAnglesFirst };
enum class ProjectionValues { kLineIntegrals = 1, kCounts };

// How a scan was measured. What is unset is told from the data; docs/reconstruct.md has the units.
struct ScanOptions {
  std::optional<double> axis;
  std::optional<SinogramOrder> order;
  std::optional<ProjectionValues> values;
  bool keep_rings = false;
  bool allow_misfit = false;
  std::optional<double> source_distance;  // With the next, for a fan beam.
  std::optional<double> detector_distance;
  double detector_pitch = 1;
};

// Counts without the sample, and without the beam. Either may be empty. For a stack, they are
// frames x rows x detectors; for a sinogram, frames x detectors or its transpose.
struct FlatField {
  Image flats;
  Image darks;
};

// What was given or found.
struct ScanFindings {
  double axis = 0;
  SinogramOrder order = SinogramOrder::kDetectorsFirst;
  ProjectionValues values = ProjectionValues::kLineIntegrals;
  std::optional<double> angle_step;  // In degrees, from 0 on, if no angles were given.
  int dead_detectors = 0;
};

}  // namespace gibbs::tomography

#pragma once

#include <nifti2.h>

#include <optional>
#include <string>

#include "engine/core/status.h"
#include "gibbs/v1/job.pb.h"

namespace gibbs::cli {

// NIfTI-1 and NIfTI-2 in one file, plain or gzipped. Its axes x, y and z are columns, rows and
// slices, and any others are channels.

struct NiftiGeometry {
  nifti_2_header header;
  int enlargement = 1;  // Of the job's result, along x and y.
};

// Turns the inputs that are NIfTI files into raw arrays with their scaling applied, and marks a job
// on a volume as one. Gives the geometry that the results share with the first input, if there is
// one.
absl::StatusOr<std::optional<NiftiGeometry>> UnpackNiftiInputs(v1::Job& job);

// Of a raw output: NIfTI-1, or NIfTI-2 if a side passes 32767.
absl::StatusOr<std::string> EncodeNifti(const v1::Output& output,
                                        const std::optional<NiftiGeometry>& geometry, bool gzip);

}  // namespace gibbs::cli

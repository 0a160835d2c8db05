#pragma once

#include <string>
#include <string_view>

#include "engine/io/codec.h"

namespace gibbs::io {

// NIfTI-1 and NIfTI-2 in one file, plain or gzipped. Its axes x, y and z are columns, rows and
// slices. The fourth is time if it has a unit of time, and all others are channels.

bool IsNifti(std::string_view file);

// Samples that the header scales become float32. NaN marks a sample without data.
Array ReadNifti(std::string_view file, const ReadOptions& options);

// NIfTI-1, or NIfTI-2 if a side passes 32767.
std::string WriteNifti(Raster raster);
std::string WriteGzippedNifti(Raster raster);

// Whether both are NIfTI files that say which way their axes point, and those ways differ.
bool PointOtherWays(const Geometry& first, const Geometry& second);

}  // namespace gibbs::io

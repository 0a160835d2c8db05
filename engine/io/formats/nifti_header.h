#pragma once

#include <nifti2_io.h>

#include <array>
#include <memory>
#include <string>

#include "engine/io/array.h"

namespace gibbs::io {

// What NIfTI's reader and writer share. libnifti opens files by name, so it is given only headers.

using NiftiImage = std::unique_ptr<nifti_image, void (*)(nifti_image*)>;

// In the order of SampleType.
inline constexpr std::array kNiftiTypes = {DT_UINT8, DT_INT8,   DT_UINT16, DT_INT16,   DT_UINT32,
                                           DT_INT32, DT_UINT64, DT_INT64,  DT_FLOAT32, DT_FLOAT64};

// Datatypes whose voxels have several samples.
struct CompoundType {
  int datatype;
  int part_type;
  int parts;
};

inline constexpr std::array<CompoundType, 4> kCompoundTypes = {{{DT_RGB24, DT_UINT8, 3},
                                                                {DT_RGBA32, DT_UINT8, 4},
                                                                {DT_COMPLEX64, DT_FLOAT32, 2},
                                                                {DT_COMPLEX128, DT_FLOAT64, 2}}};

inline CompoundType PartsOf(int datatype) {
  const auto* found = std::ranges::find(kCompoundTypes, datatype, &CompoundType::datatype);
  return found != kCompoundTypes.end() ? *found : CompoundType{datatype, datatype, 1};
}

// Of the fourth axis's unit; 0 if that is none of time.
inline double UnitSeconds(const nifti_image& image) {
  return image.time_units == NIFTI_UNITS_SEC    ? 1
         : image.time_units == NIFTI_UNITS_MSEC ? 1e-3
         : image.time_units == NIFTI_UNITS_USEC ? 1e-6
                                                : 0;
}

// The size of axis 1 to 7, which is 1 beyond the header's count.
inline int64_t AxisSize(const nifti_image& image, int axis) {
  return axis <= image.ndim ? image.dim[axis] : 1;
}

template <class Header>
Header LoadHeader(const std::string& bytes) {
  Header header{};
  bytes.copy(reinterpret_cast<char*>(&header), sizeof(header));
  return header;
}

// Null if the geometry comes from no NIfTI file.
inline NiftiImage KeptHeader(const Geometry& geometry) {
  if (geometry.nifti_header.empty()) return {nullptr, nifti_image_free};
  return {nifti_convert_n2hdr2nim(LoadHeader<nifti_2_header>(geometry.nifti_header), nullptr),
          nifti_image_free};
}

}  // namespace gibbs::io

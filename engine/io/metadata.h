#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/io/exif.h"
#include "engine/io/georeference.h"

namespace gibbs::io {

// Pixels to a unit of length, across and down; zeros if the file does not say.
struct Resolution {
  enum Unit { kNone, kInch, kCentimetre };  // As JFIF numbers them. Without one, it is a ratio.

  // Both are from 1 to `most` once rounded.
  bool Fits(double most) const { return std::min(x, y) >= 0.5 && std::max(x, y) <= most; }
  // A ratio stays one, in numbers that bear rounding.
  Resolution In(Unit other) const {
    if (unit == other || x <= 0 || y <= 0) return *this;
    if (unit == kNone) return {1000 * x / std::max(x, y), 1000 * y / std::max(x, y)};
    const double gain = other == kInch ? 2.54 : 1 / 2.54;
    return {gain * x, gain * y, other};
  }

  double x = 0;
  double y = 0;
  Unit unit = kNone;
};

// The distances between columns, rows and slices; zeros where the file does not say.
struct VoxelSize {
  // As multiples of the first.
  Spacing InColumns() const;

  double x = 0;
  double y = 0;
  double z = 0;
  double unit_metres = 0;  // 0 for an unknown unit.
};

// How a TIFF file's description tells its axes, so that results can tell theirs alike.
struct StackConvention {
  enum Kind { kNone, kShaped, kImageJ, kOme };  // kShaped is tifffile's.

  Kind kind = kNone;
  std::vector<std::string> imagej_lines;  // Units, spacing, origin and the like.
};

// Where the samples lie in space and time. Every result on the same grid keeps it.
struct Geometry {
  // The same field of view, under pixels that are `scale` times smaller.
  void Refine(int scale);

  Resolution resolution;
  Georeference ground;
  VoxelSize voxel;
  double frame_seconds = 0;  // Between time points.
  StackConvention stack;
  std::string nifti_header;  // A nifti_2_header, or empty.
  int nifti_refinement = 1;  // What Refine() has yet to do to it.
};

// What the sample values stand for. Only results in the input's own units keep it.
struct Photometric {
  std::string profile;                            // ICC.
  std::map<std::string, std::string> png_chunks;  // gAMA, cHRM, sRGB and cICP.
  std::string band_notes;                         // GDAL's names, roles, scales and offsets.
  std::vector<std::string> channel_names;         // OME's.
  std::optional<bool> rgb;                        // Whether a TIFF's first three bands are colours.
  std::optional<int> white;                       // A PGM's or PPM's greatest value, above 255.
  // The stored value of samples without data. A long double holds any 64-bit integer exactly.
  std::optional<long double> no_data;
};

// What outputs keep of an input, where their format can.
struct Metadata {
  enum class Keep { kAllButLocation, kAll, kNone };

  // Drops what is not to be kept, and what processing makes stale. Axes and no-data marks stay.
  void Prune(Keep keep);

  Photometric photometric;
  Geometry geometry;
  Exif exif;
  std::string xmp;
};

// A larger colour profile counts as unreadable.
inline constexpr size_t kMaxProfileBytes = size_t{4} << 20;

}  // namespace gibbs::io

#pragma once

#include <string>
#include <string_view>

#include "engine/io/ifd.h"

namespace gibbs::io {

// The EXIF entries that stay true of a processed picture. So it has no thumbnail, pixel counts or
// maker's note, which may hide a preview or a location.
struct Exif {
  static constexpr uint16_t kPhotoPointer = 34665;
  static constexpr uint16_t kGpsPointer = 34853;

  // From a TIFF file, or an EXIF block with or without its "Exif\0\0".
  static Exif Read(std::string_view bytes);
  // A block without that prefix, which says that the picture is upright; empty if nothing is kept.
  std::string Encode() const;

  Ifd main;  // Who and what took it, and when.
  Ifd photo;
  Ifd gps;
  int orientation = 1;  // As it was read, 1 to 8.
};

// An XMP packet without its orientation, thumbnails and references to embedded pictures, and unless
// `location` without any place. Empty if it cannot be parsed, or is over 128 KiB.
std::string CleanXmp(std::string_view packet, bool location);

}  // namespace gibbs::io

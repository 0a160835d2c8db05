#pragma once

#include <cstdint>
#include <vector>

#include "engine/io/array.h"
#include "engine/io/formats/tiff_file.h"

namespace gibbs::io {

// What a page of a TIFF file holds.
struct TiffSamples {
  bool operator==(const TiffSamples&) const = default;

  uint32_t width = 0;
  uint32_t height = 0;
  int channels = 1;
  int bits = 8;
  SampleType type = SampleType::kUint8;
  int photometric = PHOTOMETRIC_MINISBLACK;
  int alpha = EXTRASAMPLE_UNSPECIFIED;  // The role of the last channel.
  bool converted = false;               // From YCbCr or Lab to RGBA, by libtiff.

  bool has_alpha() const { return alpha != EXTRASAMPLE_UNSPECIFIED; }
  bool is_cmyk() const { return photometric == PHOTOMETRIC_SEPARATED; }
};

// How they are cut into strips or tiles.
struct TiffBlocks {
  int64_t across = 0;
  int64_t down = 0;
  int planes = 1;
  uint32_t width = 0;
  uint32_t height = 0;
  int64_t bytes = 0;  // Of one, decoded.

  int64_t count() const { return across * down * planes; }
};

struct TiffPage {
  uint64_t offset = 0;
  TiffSamples samples;
  TiffBlocks blocks;
};

// Without overviews. All of one kind have like samples.
struct TiffPages {
  std::vector<TiffPage> images;
  std::vector<TiffPage> masks;  // None, or one for each image, as GDAL stores them.
};

TiffPages ListPages(TiffFile& tiff, std::string_view file);

// Makes it the current page.
void TurnTo(const TiffPage& page, TiffFile& tiff);

}  // namespace gibbs::io

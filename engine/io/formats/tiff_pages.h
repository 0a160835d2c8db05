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
  bool converted = false;               // From inks, YCbCr or Lab to RGBA, by libtiff.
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

// The pages of a file without its overviews, all with like samples.
std::vector<TiffPage> ListPages(TiffFile& tiff, size_t file_bytes);

// Makes it the current page.
void TurnTo(const TiffPage& page, TiffFile& tiff);

// The number of pages in a row that are one slice's channels, as in ImageJ's stacks.
int PagesPerSlice(TiffFile& tiff, const std::vector<TiffPage>& pages);

}  // namespace gibbs::io

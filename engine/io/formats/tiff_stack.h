#pragma once

#include <string>
#include <vector>

#include "engine/io/formats/tiff_pages.h"

namespace gibbs::io {

// What the pages of a TIFF file are, by the description of its first: in OME's XML, ImageJ's lines
// or tifffile's JSON.

// The axes that lie across pages, the slowest first.
struct PageAxes {
  int64_t planes() const {
    return static_cast<int64_t>(std::min(1e18, ArrayInfo{.shape = sizes}.SampleCount()));
  }

  std::string letters;  // As in ArrayInfo.
  Shape sizes;
  std::vector<int> pages;  // Which one holds each plane. Empty: they are in order.
};

// Sets the convention, voxel size, frame interval and channel names of `metadata`, which has the
// resolution already. Without a description that fits, the pages are the one axis P. There may be
// more planes than pages: a large stack has one page, and its other planes follow that one's.
PageAxes ReadPageAxes(const std::string& description, const TiffSamples& samples, int64_t pages,
                      Metadata& metadata);

// The description of a stack with these axes, in which rows, columns and any samples come last.
std::string DescribeStack(StackConvention::Kind convention, const ArrayInfo& info,
                          const Metadata& metadata);

}  // namespace gibbs::io

#pragma once

#include <vector>

#include "engine/core/driver.h"
#include "engine/core/status.h"
#include "engine/variational/quantized_blocks.h"

namespace gibbs {

// The size of one sample of a component, in pixels.
struct Subsampling {
  int across = 1;
  int down = 1;
};

struct JpegComponent {
  QuantizedBlocks blocks;
  Subsampling subsampling;
};

// What a JPEG file holds: 1 component of grey, 3 of colour, or 4 of inks as Adobe stores them.
struct JpegContent {
  Extent extent;
  std::vector<JpegComponent> components;
  bool luma_and_chroma = false;  // The first three are Y, Cb and Cr.
};

struct DejpegOptions {
  double strength = 1;  // Multiplies the noise that the tables imply.
  Effort effort = Effort::kDefault;

  absl::Status Validate() const;
};

struct DejpegResult {
  Image image;       // Grey or RGB, from 0 to 255.
  double sigma = 0;  // Of the first component.
  SolveSummary summary;
};

// Treats quantisation as Gaussian noise, removes it with the DCT prior, and returns each
// coefficient to the central part of its interval. Subsampled components take their fine detail
// from the first. The energy is that of the denoising, summed over the components.
absl::StatusOr<DejpegResult> Dejpeg(const JpegContent& content, const DejpegOptions& options,
                                    RunControl& control);

// An upper bound on the memory of the content and of all that Dejpeg allocates.
double DejpegBytes(Extent extent, int components);

}  // namespace gibbs

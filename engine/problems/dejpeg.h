#pragma once

#include <vector>

#include "engine/core/status.h"
#include "engine/restoration/options.h"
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
  RestorationOptions restoration;
  double strength = 1;  // Multiplies the noise that the tables imply.
};

absl::StatusOr<Method> DejpegMethod(const DejpegOptions& options);

// The result is grey or RGB, from 0 to 255, and its sigma that of the first component.
//
// A block prior treats quantisation as Gaussian noise, removes it, and returns each coefficient to
// the central part of its interval; subsampled components take their fine detail from the first.
// Its energy is that of the denoising. Other priors act on all components at full size, with the
// data term of jpeg_fidelity.h.
absl::StatusOr<RestorationResult> Dejpeg(const JpegContent& content, const DejpegOptions& options,
                                         RunControl& control);

// An upper bound on the memory of the content and of all that Dejpeg allocates.
double DejpegBytes(Extent extent, int components, const DejpegOptions& options, Method method);

}  // namespace gibbs

#pragma once

#include <vector>

#include "engine/core/jpeg_content.h"
#include "engine/restoration/options.h"

namespace gibbs::restoration {

// Both ways to decode give each component at full size, centred on zero.
struct DecodedJpeg : RestorationResult {
  std::vector<Image> planes;  // In place of the image.
};

// The deviation of the white noise that stands in for a component's quantisation.
double ImpliedSigma(const QuantizedBlocks& blocks, bool chroma);

// As a plain decoder would, but that subsampled components keep their means.
std::vector<Image> DecodePlainly(const JpegContent& content);

// With a block prior, which removes `strength` times that noise. Each coefficient is then drawn
// back towards its level.
DecodedJpeg DecodeByShrinkage(const JpegContent& content, double strength, Prior prior,
                              Effort effort, RunControl& control);

// With any other prior, on all components together, under the data term of jpeg_fidelity.h.
absl::StatusOr<DecodedJpeg> DecodeRegularized(const JpegContent& content, double strength,
                                              const RestorationOptions& options, Method method,
                                              RunControl& control);

}  // namespace gibbs::restoration

#pragma once

#include <vector>

#include "engine/variational/operators/filter_bank.h"

namespace gibbs::variational {

// Filters of one size whose responses at every position keep an image's sum of squares: a Parseval
// frame. The first filter passes the mean.
struct Frame {
  Extent size;
  std::vector<Filter> filters;
};

enum class FrameKind {
  kHaar,        // Undecimated, with two levels.
  kDaubechies,  // Undecimated, with four taps: two levels for an image and one for a volume.
  kDct,         // Of 5 x 5 or 3 x 3 x 3 blocks.
  kPca,         // The mean and the principal components of such blocks of the image.
};

// Only kPca looks at more of `example` than whether it is a volume.
Frame MakeFrame(FrameKind kind, const Image& example);

// The responses of all filters but the first, centred on each pixel of the mirrored image.
Operator FrameAnalysis(const Frame& frame, Space image);

// The image that coefficients of all the filters add up to. They are at every position where a
// filter touches the image, so this operator times its adjoint is the identity.
Operator FrameSynthesis(const Frame& frame, Space image);

// The coefficients of the mirrored image, from which FrameSynthesis gives the image back.
Image FrameCoefficients(const Frame& frame, const Image& image);

}  // namespace gibbs::variational

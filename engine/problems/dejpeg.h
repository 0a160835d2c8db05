#pragma once

#include <optional>

#include "engine/core/jpeg_content.h"
#include "engine/core/status.h"
#include "engine/restoration/options.h"

namespace gibbs {

struct DejpegOptions {
  RestorationOptions restoration;
  double strength = 1;  // Multiplies the noise that the tables imply.
};

struct DejpegResult : RestorationResult {
  struct Earlier {
    int quality = 0;  // Whose standard table is nearest.
    Point start;      // Of its first whole block.
  };
  std::optional<Earlier>
      earlier;  // The compression that was undone, if it was found in the pixels.
};

// Checks the options, and picks what they leave open: for a photograph, or for this image, which
// may be a drawing.
absl::StatusOr<Method> DejpegMethod(const DejpegOptions& options);
absl::StatusOr<Method> DejpegMethod(const DejpegOptions& options, const JpegContent& content);
absl::StatusOr<Method> DejpegMethod(const DejpegOptions& options, const Image& picture);

// The result is grey or RGB, from 0 to 255, and its sigma that of the first component.
//
// A block prior treats quantisation as Gaussian noise, removes it, and returns each coefficient to
// the central part of its interval; subsampled components take their fine detail from the first.
// Its energy is that of the denoising. Other priors act on all components at full size, with the
// data term of jpeg_fidelity.h.
//
// If the pixels show an earlier and coarser compression, that one is undone in place of the file's.
absl::StatusOr<DejpegResult> Dejpeg(const JpegContent& content, const DejpegOptions& options,
                                    RunControl& control);

// The same for a grey or RGB picture from 0 to 255. If it shows no compression, it is returned as
// it is.
absl::StatusOr<DejpegResult> Dejpeg(const Image& picture, const DejpegOptions& options,
                                    RunControl& control);

// An upper bound on the memory of the content and of all that Dejpeg allocates.
double DejpegBytes(Extent extent, int components, const DejpegOptions& options, Method method);

}  // namespace gibbs

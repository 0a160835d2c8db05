#pragma once

#include <optional>

#include "engine/restoration/options.h"

namespace gibbs {

inline constexpr int kMaxKspaceSide = 4096;

// In the order of the API's KspaceLayout.
enum class KspaceLayout {
  kCorner = 1,  // fft2(image)
  kShifted,     // fftshift(fft2(image))
  kCentered,    // fftshift(fft2(ifftshift(image)))
};

struct MriOptions {
  RestorationOptions restoration;
  std::optional<KspaceLayout> layout;
};

struct MriResult : RestorationResult {
  KspaceLayout layout = KspaceLayout::kCorner;
};

absl::StatusOr<Method> MriMethod(const MriOptions& options, Extent extent, int channels);

// Minimises |sampled (F u - kspace)|^2 / 2 + lambda R(u) over complex images, where F is the
// unitary DFT, and returns the magnitude. k-space has a real and an imaginary channel. If `sampled`
// is empty, all values but zeros were sampled.
absl::StatusOr<MriResult> ReconstructMri(Image kspace, const Labeling& sampled,
                                         const MriOptions& options, RunControl& control);

// An upper bound on the memory that ReconstructMri allocates, its result included.
double MriBytes(Extent extent, const MriOptions& options, Method method);

}  // namespace gibbs

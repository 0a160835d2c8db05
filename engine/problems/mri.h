#pragma once

#include <optional>

#include "engine/restoration/options.h"

namespace gibbs {

inline constexpr int kMaxKspaceSide = 4096;
inline constexpr int kMaxCoils = 128;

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
  Image complex;  // The real and imaginary parts of the image.
  Image maps;     // The coils' sensitivities, shaped like k-space.
};

absl::StatusOr<Method> MriMethod(const MriOptions& options, Extent extent, int channels);

// Minimises the sum over the coils of |sampled (F (map u) - kspace)|^2 / 2, plus lambda R(u), over
// complex images, where F is the unitary DFT, and returns the magnitude. k-space has a real and
// then an imaginary channel for each coil, and so have the `maps`, which are estimated if empty. If
// `sampled` is empty, all values but zeros were sampled.
absl::StatusOr<MriResult> ReconstructMri(Image kspace, const Labeling& sampled,
                                         const MriOptions& options, RunControl& control,
                                         Image maps = {});

// An upper bound on the memory that ReconstructMri allocates, its result included.
double MriBytes(Extent extent, const MriOptions& options, Method method, int coils = 1);

}  // namespace gibbs

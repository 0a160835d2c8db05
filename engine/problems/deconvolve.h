#pragma once

#include <optional>

#include "engine/restoration/options.h"
#include "engine/tomography/microscopy/psf.h"

namespace gibbs {

using tomography::Microscope;
using tomography::MicroscopePsf;
using tomography::Optics;
using tomography::PsfExtent;

struct DeconvolveOptions {
  RestorationOptions restoration;
  bool poisson = true;             // Else the noise is Gaussian.
  std::optional<double> gain;      // The value of one count.
  std::optional<double> baseline;  // The value at which the variance is 0.
};

struct DeconvolveResult : RestorationResult {
  std::optional<double> gain;
  std::optional<double> baseline;
  bool has_prior = true;  // Else it is Richardson and Lucy's method, stopped early.
};

absl::StatusOr<Method> DeconvolveMethod(const DeconvolveOptions& options);

// Undoes the blur of a point spread function of any size, in an image or a volume of one channel.
// Nothing is assumed of what lies beyond the border. `known` is empty, or 0 where a value is
// missing.
//
// Under Poisson noise, (blurred - baseline) / gain are counts. The result keeps the baseline, and
// is nowhere below it or below 0. There is a prior only if the options name one, a solver or
// lambda.
absl::StatusOr<DeconvolveResult> Deconvolve(const Image& blurred, const Image& psf,
                                            const DeconvolveOptions& options, RunControl& control,
                                            const Image& known = {});

// An upper bound on the memory that Deconvolve allocates, its result included.
double DeconvolveBytes(Extent extent, Extent psf, const DeconvolveOptions& options, Method method);

}  // namespace gibbs

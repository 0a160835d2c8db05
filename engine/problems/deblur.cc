#include "engine/problems/deblur.h"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "engine/core/checks.h"
#include "engine/core/statistics.h"
#include "engine/restoration/blur/blind.h"
#include "engine/restoration/blur/deconvolution.h"
#include "engine/restoration/blur/kernel_repair.h"
#include "engine/restoration/blur/model_error.h"
#include "engine/restoration/blur/sharpness.h"
#include "engine/restoration/inputs.h"
#include "engine/restoration/learnt/learnt_prior.h"
#include "engine/restoration/method.h"
#include "engine/restoration/noise/noise_profile.h"
#include "engine/restoration/restore.h"
#include "engine/variational/operators/window.h"

namespace gibbs {
namespace {

constexpr int kMaxGridSide = 32;

// An estimated kernel is inexact, which acts as noise of this share of the image's detail.
constexpr double kEstimationError = 0.06;
// An estimate that leaves the gradients denser than this has mostly added ringing, and is dropped.
// Where the edges were soft to begin with, some of that is only noise.
constexpr double kGreatestDensityRatio = 0.99;
constexpr double kGreatestDensityRatioIfSoft = 1.1;
// So much of the white noise that stands in for a camera's processed noise is assumed here.
constexpr double kProcessedShare = 0.25;
// A kernel's errors are measured away from clipped lights, but have this many times the variance
// beside them. Chosen by eye on night photographs.
constexpr double kErrorBesideLights = 5;
constexpr int kErrorWindow = 256;
constexpr Extent kLargestEstimate{kMaxKernelSide, kMaxKernelSide};

// Only photographs have a gamma. Trying it is cheap beside a colour or a large image.
bool MayHaveGamma(const Image& blurred, const restoration::BlurModel& model) {
  constexpr int kLargeImage = 1'000'000;
  constexpr int kSmallestSide = 64;
  const Extent extent = blurred.extent();
  const bool grey =
      blurred.channels() == 1 && (model.exposure.white || extent.pixels() >= kLargeImage);
  return (grey || blurred.channels() == 3) && extent.depth == 1 &&
         std::min(extent.width, extent.height) >= kSmallestSide && UsualRange(blurred).least >= 0;
}

// The deviation of the noise together with what the model leaves out.
double WithModelError(const Image& blurred, const Image& known,
                      const restoration::BlurModel& model) {
  const restoration::NoiseProfile profile = restoration::NoiseProfile::Of(blurred, known);
  const double sigma =
      std::max(model.noise.sigma, profile.processed ? kProcessedShare * profile.sigma : 0);
  const Image& kernel = model.kernels[0];
  const std::optional<float> white = model.exposure.white;
  const int side = std::max({kErrorWindow, 3 * kernel.width(), 3 * kernel.rows()});
  const double error = restoration::UnexplainedDeviation(
      restoration::BusiestPart(blurred, side, white), kernel, white);
  return std::sqrt(sigma * sigma +
                   (white ? kErrorBesideLights : 1) * std::max(0.0, error * error - sigma * sigma));
}

bool IsSharper(const Image& result, const Image& blurred, double sigma) {
  const bool soft = restoration::EdgeSteepness(blurred, sigma) < restoration::kSoftEdges;
  return restoration::GradientDensity(result) <=
         (soft ? kGreatestDensityRatioIfSoft : kGreatestDensityRatio) *
             restoration::GradientDensity(blurred);
}

DeblurResult AsItIs(const Image& image, const RestorationOptions& options, RunControl& control) {
  DeblurResult result{restoration::Unchanged(image, options, control), Image({1, 1}, 1)};
  result.kernel.Row(0)[0] = 1;
  return result;
}

// Side by side again.
Image Join(const std::vector<Image>& kernels, Extent grid) {
  const Extent size = kernels[0].extent();
  Image mosaic({grid.width * size.width, grid.height * size.height, size.depth}, 1);
  for (int index = 0; index < grid.pixels(); ++index) {
    for (int row = 0; row < size.rows(); ++row)
      std::copy_n(kernels[index].Row(row), size.width,
                  mosaic.Row(index / grid.width * size.height + row) +
                      ptrdiff_t{index} % grid.width * size.width);
  }
  return mosaic;
}

absl::StatusOr<std::vector<Image>> Separate(const KernelGrid& all, Extent observed) {
  GIBBS_RETURN_IF_ERROR(CheckNotEmpty("kernel", all.mosaic));
  GIBBS_REQUIRE(all.mosaic.channels() == 1, "kernel: it has ", all.mosaic.channels(),
                " channels, not 1");
  GIBBS_ASSIGN_OR_RETURN(const Extent size, KernelSize(all.mosaic.extent(), all.grid, observed));
  std::vector<Image> kernels;
  for (int index = 0; index < all.grid.pixels(); ++index) {
    kernels.push_back(variational::Cut(
        all.mosaic, {index % all.grid.width * size.width, index / all.grid.width * size.height},
        size));
    GIBBS_RETURN_IF_ERROR(restoration::RepairKernel(kernels.back()));
  }

  return kernels;
}

}  // namespace

absl::StatusOr<Extent> KernelSize(Extent mosaic, Extent grid, Extent observed) {
  const int most_across = std::min(kMaxGridSide, observed.width);
  const int most_down = std::min(kMaxGridSide, observed.height);
  GIBBS_REQUIRE(
      grid.width >= 1 && grid.height >= 1 && grid.width <= most_across && grid.height <= most_down,
      "grid: it has ", grid.width, " columns and ", grid.height, " rows, not 1 to ", most_across,
      " and 1 to ", most_down);
  GIBBS_REQUIRE(grid.pixels() == 1 || observed.depth == 1,
                "grid: it applies to images, not volumes");
  GIBBS_REQUIRE(mosaic.width % grid.width == 0 && mosaic.height % grid.height == 0, "kernel: its ",
                mosaic.width, " columns and ", mosaic.height, " rows do not divide into a grid of ",
                grid.width, " and ", grid.height);
  const Extent size{mosaic.width / grid.width, mosaic.height / grid.height, mosaic.depth};
  const int limit = size.depth > 1 ? restoration::kMaxVolumeKernelSide : kMaxKernelSide;
  GIBBS_REQUIRE(std::max({size.width, size.height, size.depth}) <= limit, "kernel: it is ",
                size.depth > 1 ? absl::StrCat(size.depth, " x ") : "", size.height, " x ",
                size.width, "; the limit is ", limit, " a side");
  GIBBS_REQUIRE(size.depth == 1 || observed.depth > 1,
                "kernel: it has several slices, but the image has one");
  return size;
}

absl::StatusOr<Method> DeblurMethod(const RestorationOptions& options, Space image) {
  return restoration::ChooseMethod(
      options, {.picture = restoration::SuitsLearntPrior(image.extent, image.channels),
                .learnt_is_better = true});
}

absl::StatusOr<DeblurResult> Deblur(const Image& blurred, const KernelGrid& kernels,
                                    const RestorationOptions& options, RunControl& control,
                                    const Image& known) {
  GIBBS_ASSIGN_OR_RETURN(const Method method, DeblurMethod(options, Space::Of(blurred)));
  GIBBS_ASSIGN_OR_RETURN(const float magnitude, restoration::CheckedMagnitude("image", blurred));
  GIBBS_RETURN_IF_ERROR(restoration::CheckWeights("known", known, blurred));
  const double gamma = kernels.gamma.value_or(1);
  GIBBS_REQUIRE(gamma >= 1 && gamma <= 3, "gamma: ", gamma, " is not from 1 to 3");
  restoration::BlurModel model{.grid = kernels.grid,
                               .exposure = {gamma, restoration::FindClipping(blurred)},
                               .noise = restoration::EstimateNoise(blurred, known),
                               .magnitude = magnitude};
  const double measured_sigma = model.noise.sigma;
  const bool blind = kernels.mosaic.empty();
  if (blind) {
    GIBBS_RETURN_IF_ERROR(CheckBlind(blurred.extent(), kernels.grid));
    // The estimate's time is bounded, and the rest grows with the image.
    constexpr double kEqualTimeValues = 5e6;
    const JobShare share(
        control,
        kEqualTimeValues / (kEqualTimeValues +
                            static_cast<double>(blurred.extent().pixels()) * blurred.channels()));
    model.kernels.push_back(
        restoration::EstimateKernel(blurred, model.exposure.white, options.effort, control));
    model.noise.sigma = std::hypot(model.noise.sigma, kEstimationError * model.noise.detail);
  } else {
    GIBBS_ASSIGN_OR_RETURN(model.kernels, Separate(kernels, blurred.extent()));
  }
  if (blind && model.kernels[0].extent().pixels() == 1) return AsItIs(blurred, options, control);
  DeblurResult result{.kernel = Join(model.kernels, model.grid)};
  restoration::TrimKernels(model.kernels);
  if (!options.sigma && !control.Interruption() && model.kernels.size() == 1 &&
      (blind || MayHaveGamma(blurred, model)))
    model.noise.sigma = WithModelError(blurred, known, model);
  model.noise.sigma = model.noise.Usable(options.sigma, magnitude);
  model.white_share = std::min(1.0, measured_sigma / model.noise.sigma);
  if (!kernels.gamma && MayHaveGamma(blurred, model))
    model.exposure.gamma = restoration::ChooseGamma(blurred, model, control);
  result.gamma = model.exposure.gamma;
  GIBBS_ASSIGN_OR_RETURN(static_cast<RestorationResult&>(result),
                         restoration::Deconvolve(blurred, known, model, options, method, control));
  if (blind && !IsSharper(result.image, blurred, measured_sigma))
    return AsItIs(blurred, options, control);
  return result;
}

absl::Status CheckBlind(Extent observed, Extent grid) {
  GIBBS_REQUIRE(observed.depth == 1,
                "kernel: that of a volume cannot be estimated; give kernel or gaussian");
  GIBBS_REQUIRE(grid == Extent({1, 1}), "grid: it needs a kernel file to divide");
  return absl::OkStatus();
}

double DeblurBytes(Extent extent, int channels, Extent kernel, Extent grid,
                   const RestorationOptions& options, Method method) {
  const bool blind = kernel.pixels() == 0;
  return std::max(
      restoration::EstimateKernelBytes(extent) * (blind ? 1 : 0),
      restoration::DeconvolveBytes({extent, channels}, blind ? kLargestEstimate : kernel, grid,
                                   options, method));
}

}  // namespace gibbs

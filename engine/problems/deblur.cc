#include "engine/problems/deblur.h"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "engine/core/checks.h"
#include "engine/restoration/inputs.h"
#include "engine/restoration/method.h"
#include "engine/restoration/noise/noise_level.h"
#include "engine/restoration/restore.h"
#include "engine/variational/operators/blur.h"
#include "engine/variational/operators/window.h"
#include "engine/variational/penalties/fidelity.h"

namespace gibbs {
namespace {

constexpr int kMaxGridSide = 32;

absl::Status Normalize(Image& kernel) {
  GIBBS_ASSIGN_OR_RETURN(const float magnitude, Prefixed("kernel: ", LargestMagnitude(kernel)));
  const double sum = Mean(kernel) * static_cast<double>(kernel.extent().pixels());
  GIBBS_REQUIRE(sum > std::max(1e-30, 0.01 * magnitude), "kernel: its entries add up to ", sum,
                ", but a blur's have a positive sum");
  Scale(kernel, 1 / sum);
  return absl::OkStatus();
}

// Removes the blank margins that all share, which would only add unknowns. The centre stays put.
void Trim(std::vector<Image>& kernels) {
  const auto [width, height, depth] = kernels[0].extent();
  Point margin{width, height, depth};
  for (const Image& kernel : kernels) {
    for (int row = 0; row < kernel.rows(); ++row) {
      for (int x = 0; x < width; ++x) {
        if (kernel.Row(row)[x] == 0) continue;
        margin = {std::min({margin.x, x, width - 1 - x}),
                  std::min({margin.y, row % height, height - 1 - row % height}),
                  std::min({margin.z, row / height, depth - 1 - row / height})};
      }
    }
  }
  for (Image& kernel : kernels)
    kernel = variational::Cut(kernel, margin,
                              {width - 2 * margin.x, height - 2 * margin.y, depth - 2 * margin.z});
}

// Without its smallest entries, which in a measured kernel are most of them. Empty if few would go,
// or if its factors are cheaper still.
Image Sketch(const Image& kernel) {
  constexpr double kLostShare = 0.07;
  std::vector<float> sizes;
  for (int row = 0; row < kernel.rows(); ++row) {
    for (int x = 0; x < kernel.width(); ++x) {
      if (kernel.Row(row)[x] != 0) sizes.push_back(std::abs(kernel.Row(row)[x]));
    }
  }
  std::ranges::sort(sizes);
  size_t dropped = 0;
  for (double lost = sizes[0]; lost < kLostShare; lost += sizes[dropped]) ++dropped;
  if (3 * dropped < sizes.size()) return {};
  const auto [width, height, depth] = kernel.extent();
  if (std::cmp_greater(sizes.size() - dropped, 2 * (width + height + depth)) &&
      !variational::KernelFactors(kernel).empty())
    return {};
  Image sketch = kernel.Clone();
  Transform(sketch,
            [least = sizes[dropped]](float entry) { return std::abs(entry) < least ? 0 : entry; });
  return sketch;
}

absl::StatusOr<std::vector<Image>> Separate(const KernelGrid& all, Extent observed) {
  GIBBS_ASSIGN_OR_RETURN(const Extent size, KernelSize(all.mosaic.extent(), all.grid, observed));
  std::vector<Image> kernels;
  for (int index = 0; index < all.grid.pixels(); ++index) {
    kernels.push_back(variational::Cut(
        all.mosaic, {index % all.grid.width * size.width, index / all.grid.width * size.height},
        size));
    GIBBS_RETURN_IF_ERROR(Normalize(kernels.back()));
  }
  Trim(kernels);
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

absl::StatusOr<Method> DeblurMethod(const RestorationOptions& options) {
  return restoration::ChooseMethod(options, {});
}

absl::StatusOr<RestorationResult> Deblur(const Image& blurred, const KernelGrid& kernels,
                                         const RestorationOptions& options, RunControl& control,
                                         const Image& known) {
  GIBBS_ASSIGN_OR_RETURN(const Method method, DeblurMethod(options));
  GIBBS_ASSIGN_OR_RETURN(const float magnitude, restoration::CheckedMagnitude("image", blurred));
  GIBBS_RETURN_IF_ERROR(restoration::CheckWeights("known", known, blurred));
  GIBBS_RETURN_IF_ERROR(CheckNotEmpty("kernel", kernels.mosaic));
  GIBBS_REQUIRE(kernels.mosaic.channels() == 1, "kernel: it has ", kernels.mosaic.channels(),
                " channels, not 1");
  GIBBS_ASSIGN_OR_RETURN(const std::vector<Image> separate, Separate(kernels, blurred.extent()));
  const restoration::NoiseLevel level = restoration::EstimateNoise(blurred, known);
  const double sigma = level.Usable(options.sigma, magnitude);
  Image values = blurred.Clone();
  Scale(values, 1 / sigma);
  restoration::Observation observation =
      restoration::InverseDefaults(sigma, std::max(1.0, level.detail / sigma), options.effort);
  observation.corner = variational::ViewCorner(separate[0].extent());
  observation.view = blurred.extent();
  const auto [x, y, z] = observation.corner;
  observation.start = variational::Cut(values, {-x, -y, -z},
                                       variational::Grown(blurred.extent(), separate[0].extent()));
  observation.data = {variational::VaryingBlur(separate, kernels.grid, Space::Of(blurred)),
                      restoration::GaussianFidelity(std::move(values), known.Clone())};
  if (separate.size() == 1 && method.solver == RestorationSolver::kSplitting) {
    if (const Image sketch = Sketch(separate[0]); !sketch.empty())
      observation.data.sketch = variational::Blur(sketch, Space::Of(blurred));
  }
  return restoration::SweepAndRestore(observation, sigma, options, method, control);
}

double DeblurBytes(Extent extent, int channels, Extent kernel, Extent grid,
                   const RestorationOptions& options, Method method) {
  const Space observed{extent, channels};
  return restoration::RestoreBytes({{variational::Grown(extent, kernel), channels},
                                    observed,
                                    variational::BlurBytes(kernel, grid, observed)},
                                   options, method);
}

}  // namespace gibbs

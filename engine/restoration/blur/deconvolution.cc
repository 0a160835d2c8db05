#include "engine/restoration/blur/deconvolution.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "engine/restoration/blur/blind.h"
#include "engine/restoration/blur/kernel_repair.h"
#include "engine/restoration/restore.h"
#include "engine/variational/operators/blur.h"
#include "engine/variational/operators/window.h"

namespace gibbs::restoration {
namespace {

constexpr Method kInBlocks{Prior::kDct, RestorationSolver::kSplitting};

// In units of the noise. A nonlinear data term is not linearised yet.
Observation Observe(const Image& blurred, const Image& known, const BlurModel& model, Effort effort,
                    bool sketched) {
  const double sigma = model.noise.sigma;
  const Extent kernel = model.kernels[0].extent();
  Image values = blurred.Clone();
  Scale(values, 1 / sigma);
  Observation observation =
      InverseDefaults(sigma, std::max(1.0, model.noise.detail / sigma), effort);
  constexpr double kLeastWhiteShare = 0.65;  // The model's error leaves some noise too.
  observation.schedule.learnt_share *= std::max(kLeastWhiteShare, model.white_share);
  observation.corner = variational::ViewCorner(kernel);
  observation.view = blurred.extent();
  const auto [x, y, z] = observation.corner;
  observation.start =
      variational::Cut(values, {-x, -y, -z}, variational::Grown(blurred.extent(), kernel));
  const variational::Operator blur =
      variational::VaryingBlur(model.kernels, model.grid, Space::Of(blurred));
  if (model.exposure.IsLinear()) {
    const Image light =
        sketched && model.kernels.size() == 1 ? SketchKernel(model.kernels[0]) : Image();
    const variational::Operator sketch =
        light.empty() ? nullptr : variational::Blur(light, Space::Of(blurred));
    observation.data = {blur, GaussianFidelity(std::move(values), known.Clone()), sketch};
    return observation;
  }
  Exposure exposure = model.exposure;
  if (exposure.white) exposure.white = *exposure.white / sigma;
  const auto exposed = std::make_shared<ExposedBlur>(blur, exposure, model.magnitude / sigma,
                                                     std::move(values), known.Clone());
  observation.data = exposed->Linearized();
  observation.data.nonlinear = exposed;
  observation.schedule.iterations +=
      observation.schedule.iterations / 2;  // For the weights to settle.
  return observation;
}

absl::StatusOr<RestorationResult> DeconvolveWhole(const Image& blurred, const Image& known,
                                                  const BlurModel& model,
                                                  const RestorationOptions& options, Method method,
                                                  RunControl& control) {
  const bool in_blocks = method.solver == RestorationSolver::kSplitting;
  // A shorter schedule costs a decibel. `fast` saves its time on the prior.
  Observation observation =
      Observe(blurred, known, model,
              options.effort == Effort::kFast ? Effort::kDefault : options.effort, in_blocks);
  const auto exposed = std::static_pointer_cast<ExposedBlur>(observation.data.nonlinear);
  if (model.exposure.white) {
    control.Hurry(
        [&] { exposed->FindLights(ByEffort(options.effort, 8, 16, 40), observation.start); });
  }
  if (exposed && !in_blocks) {
    // Other priors take the data term as it is linearised at the block prior's result.
    const JobShare share(control, 0.3);
    const std::optional<Extent> view = std::exchange(observation.view, std::nullopt);
    GIBBS_ASSIGN_OR_RETURN(RestorationResult first,
                           Restore(observation, {.spacing = options.spacing}, kInBlocks, control));
    observation.view = view;
    observation.start = std::move(first.image);
    Scale(observation.start, 1 / observation.image_unit);
    exposed->LinearizeAt(observation.start, 1);
    observation.data.nonlinear = nullptr;
  }
  GIBBS_ASSIGN_OR_RETURN(RestorationResult result,
                         SweepAndRestore(observation, model.noise.sigma, options, method, control));
  if (model.exposure.white)
    Transform(result.image,
              [white = *model.exposure.white](float value) { return std::min(value, white); });
  return result;
}

double WholeBytes(Space observed, Extent kernel, Extent grid, const RestorationOptions& options,
                  Method method) {
  const Space unknown{variational::Grown(observed.extent, kernel), observed.channels};
  const ObservationSize size{
      unknown, observed,
      variational::BlurBytes(kernel, grid, observed) + ExposedBlur::Bytes(unknown)};
  return std::max(RestoreBytes(size, options, method), RestoreBytes(size, {}, kInBlocks));
}

OverlappingTiles TilesFor(Space observed, Extent kernel, Extent grid,
                          const RestorationOptions& options, Method method) {
  const bool may_split = grid.pixels() == 1 && options.l_curve_points == 0 && IsLocal(method);
  const int reach = observed.extent.depth > 1 ? 8 : 32;  // Of the prior.
  return {observed.extent, variational::Grown(kernel, {reach, reach, reach}),
          may_split ? options.tile_bytes : INFINITY, [&](Extent size) {
            return WholeBytes({size, observed.channels}, kernel, grid, options, method);
          }};
}

}  // namespace

absl::StatusOr<RestorationResult> Deconvolve(const Image& blurred, const Image& known,
                                             const BlurModel& model,
                                             const RestorationOptions& options, Method method,
                                             RunControl& control) {
  const OverlappingTiles tiles =
      TilesFor(Space::Of(blurred), model.kernels[0].extent(), model.grid, options, method);
  if (tiles.single()) return DeconvolveWhole(blurred, known, model, options, method, control);
  return RestoreTiles(tiles, blurred.extent(), 1, control, [&](Cuboid box, RunControl& own) {
    return DeconvolveWhole(Crop(blurred, box), Crop(known, box), model, options, method, own);
  });
}

Image BusiestPart(const Image& blurred, int side, std::optional<float> white) {
  const Extent size{std::min(side, blurred.width()), std::min(side, blurred.rows())};
  const Image grey = Brightness(blurred);
  const Point centre = BusiestPlace(grey, side, white);
  return variational::Cut(grey,
                          {std::clamp(centre.x - side / 2, 0, blurred.width() - size.width),
                           std::clamp(centre.y - side / 2, 0, blurred.rows() - size.height)},
                          size);
}

double ChooseGamma(const Image& blurred, const BlurModel& model, const RunControl& control) {
  constexpr double kPhotographs = 2.2;
  // Linear images cost a fifth more or worse under that gamma, so a draw goes to the photograph.
  constexpr double kLeeway = 1.02;
  constexpr int kLeastSide = 128;
  const Image part = BusiestPart(blurred, std::max(kLeastSide, 3 * model.kernels[0].width()),
                                 model.exposure.white);
  std::array<double, 2> energies{};
  ParallelFor(2, [&](int index) {
    BlurModel trial{.exposure = {index == 0 ? 1 : kPhotographs,
                                 model.exposure.white.value_or(2 * model.magnitude)},
                    .noise = model.noise,
                    .magnitude = model.magnitude};
    trial.kernels.push_back(model.kernels[model.kernels.size() / 2].Clone());
    RunControl quiet = control.Quiet();
    energies[index] = Restore(Observe(part, {}, trial, Effort::kFast, false), {}, kInBlocks, quiet)
                          .value()
                          .summary.measurement.energy();
  });
  return control.Interruption() || energies[1] < kLeeway * energies[0] ? kPhotographs : 1;
}

double DeconvolveBytes(Space observed, Extent kernel, Extent grid,
                       const RestorationOptions& options, Method method) {
  const OverlappingTiles tiles = TilesFor(observed, kernel, grid, options, method);
  const Space part{tiles.largest(), observed.channels};
  return WholeBytes(part, kernel, grid, options, method) +
         (tiles.single() ? 0
                         : Image::Bytes(observed.extent, observed.channels + 1) + 2 * part.Bytes());
}

}  // namespace gibbs::restoration

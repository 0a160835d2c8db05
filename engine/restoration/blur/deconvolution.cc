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
constexpr int64_t kStripValues = 12'000'000;

// In units of the noise. A nonlinear data term is not linearised yet.
Observation Observe(const Image& blurred, const Image& known, const BlurModel& model, Effort effort,
                    bool sketched) {
  const double sigma = model.noise.sigma;
  const Extent kernel = model.kernels[0].extent();
  Image values = blurred.Clone();
  Scale(values, 1 / sigma);
  Observation observation =
      InverseDefaults(sigma, std::max(1.0, model.noise.detail / sigma), effort);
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
  Observation observation = Observe(blurred, known, model, options.effort, in_blocks);
  const auto exposed = std::static_pointer_cast<ExposedBlur>(observation.data.nonlinear);
  if (model.exposure.white && !control.Interruption())
    exposed->FindLights(ByEffort(options.effort, 8, 16, 40), observation.start);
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

// How an image is cut into strips of rows.
struct StripLayout {
  StripLayout(Space observed, Extent kernel, Extent grid, const RestorationOptions& options,
              Method method)
      : rows(observed.extent.rows()), margin(kernel.height + 24) {
    if (method.solver != RestorationSolver::kSplitting || grid.pixels() > 1 ||
        observed.extent.depth > 1 || options.l_curve_points > 0)
      return;
    const int64_t wanted =
        DivideRoundingUp(observed.extent.pixels() * observed.channels, kStripValues);
    count = static_cast<int>(std::clamp<int64_t>(wanted, 1, std::max(1, rows / (4 * margin))));
  }

  RowRange Kept(int64_t strip) const {
    return {static_cast<int>(strip * rows / count), static_cast<int>((strip + 1) * rows / count)};
  }
  RowRange Solved(int strip) const { return Kept(strip).Widened(margin).Within(rows); }

  int rows;
  int margin;
  int count = 1;
};

Image RowsOf(const Image& image, RowRange rows) {
  return image.empty()
             ? Image()
             : variational::Cut(image, {0, rows.begin}, {image.width(), rows.end - rows.begin});
}

}  // namespace

absl::StatusOr<RestorationResult> Deconvolve(const Image& blurred, const Image& known,
                                             const BlurModel& model,
                                             const RestorationOptions& options, Method method,
                                             RunControl& control) {
  const StripLayout strips(Space::Of(blurred), model.kernels[0].extent(), model.grid, options,
                           method);
  if (strips.count == 1) return DeconvolveWhole(blurred, known, model, options, method, control);
  // The energy is the sum of the strips', each at its start until it has been solved.
  std::vector<Measurement> energies(strips.count);
  for (int strip = 0; strip < strips.count && control.observed(); ++strip) {
    const RowRange rows = strips.Solved(strip);
    energies[strip] = MeasureStartInBlocks(
        Observe(RowsOf(blurred, rows), RowsOf(known, rows), model, options.effort, false), options);
  }
  Image image = blurred.Clone();
  RestorationResult result;
  Stage stage(control, "splitting");
  for (int strip = 0;; ++strip) {
    result.summary.measurement = {};
    for (const Measurement& energy : energies) result.summary.measurement.AddEnergy(energy);
    stage.Report(1.0 * strip / strips.count, result.summary.measurement,
                 [&] { return Thumbnail(image, std::identity()); });
    if (strip == strips.count) break;
    const RowRange rows = strips.Solved(strip);
    RunControl quiet = control.Quiet();
    result.image = {};
    GIBBS_ASSIGN_OR_RETURN(result, DeconvolveWhole(RowsOf(blurred, rows), RowsOf(known, rows),
                                                   model, options, method, quiet));
    control.AddIterations(quiet.iterations());
    energies[strip] = result.summary.measurement;
    ForEachRowIn(strips.Kept(strip), image.extent(), image.channels(), [&](int row) {
      std::copy_n(result.image.Row(row - rows.begin), image.stride() * image.channels(),
                  image.Row(row));
    });
  }
  result.image = std::move(image);
  return result;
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

double ChooseGamma(const Image& blurred, const BlurModel& model) {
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
    RunControl unwatched;
    energies[index] =
        Restore(Observe(part, {}, trial, Effort::kFast, false), {}, kInBlocks, unwatched)
            .value()
            .summary.measurement.energy();
  });
  return energies[1] < kLeeway * energies[0] ? kPhotographs : 1;
}

double DeconvolveBytes(Space observed, Extent kernel, Extent grid,
                       const RestorationOptions& options, Method method) {
  const StripLayout strips(observed, kernel, grid, options, method);
  Space part = observed;
  if (strips.count > 1) part.extent.height = strips.rows / strips.count + 1 + 2 * strips.margin;
  const Space unknown{variational::Grown(part.extent, kernel), part.channels};
  const ObservationSize size{
      unknown, part, variational::BlurBytes(kernel, grid, part) + ExposedBlur::Bytes(unknown)};
  return std::max(RestoreBytes(size, options, method), RestoreBytes(size, {}, kInBlocks)) +
         (strips.count > 1 ? observed.Bytes() + 2 * part.Bytes() : 0);
}

}  // namespace gibbs::restoration

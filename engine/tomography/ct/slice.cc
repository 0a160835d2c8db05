#include "engine/tomography/ct/slice.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "engine/restoration/priors.h"
#include "engine/restoration/regularizer.h"
#include "engine/restoration/restore.h"
#include "engine/tomography/ct/fan_beam.h"
#include "engine/tomography/ct/filtered_primal_dual.h"
#include "engine/tomography/ct/fourier_radon.h"
#include "engine/tomography/ct/view_filter.h"
#include "engine/tomography/radon.h"

namespace gibbs::tomography {
namespace {

// Fitted for least error on phantoms. The noise of a pixel's least-squares estimate falls as the
// root of the number of views, and these are multiples of that root or of its inverse.
struct Defaults {
  double tv_weight;
  double block_lambda;
  double first_sigma;
  double last_sigma;
};
constexpr Defaults kTransmission{
    .tv_weight = 0.7, .block_lambda = 0.1, .first_sigma = 0.4, .last_sigma = 0.35};
constexpr Defaults kEmission{
    .tv_weight = 1, .block_lambda = 0.75, .first_sigma = 0.4, .last_sigma = 0.07};

// Its one stage goes from the empty image to the result. The energy is the data term alone. The
// sinogram becomes the residual.
RestorationResult BackProject(Sinogram& sinogram, const Beam& beam, const SliceModel& model,
                              variational::LinearOperator& projector, RunControl& control) {
  const auto cost = [&] {
    return Measurement{.data_energy = model.unit * model.unit *
                                      KnownSquares(sinogram.values, sinogram.known) / 2};
  };
  Stage stage(control, "back-projection");
  stage.Report(0, cost(), [] { return Image({1, 1}, 1); });
  RestorationResult result{
      .image = FilteredBackProjection(projector, beam, sinogram.values, RampWindow::kNone)};
  KeepDisc(model.grid / 2.0, result.image);
  projector.Apply(result.image, kSubtract, sinogram.values);
  result.summary.measurement = cost();
  Scale(result.image, model.unit / model.pixel);
  control.AddIterations(1);
  stage.Report(1, result.summary.measurement,
               [&] { return Thumbnail(result.image, [](float value) { return value; }); });
  return result;
}

bool IsFiltered(const SliceModel& model, const RestorationOptions& options, Method method) {
  return !model.emission && method.solver == RestorationSolver::kPrimalDual &&
         HasFilteredSolver(options, method.prior);
}

RestorationResult SolveFiltered(const restoration::Observation& observation,
                                const Sinogram& sinogram, const Beam& beam,
                                const RestorationOptions& options, Method method,
                                RunControl& control) {
  RestorationResult result;
  restoration::Regularized problem = restoration::Regularize(
      observation, options, method, restoration::ChooseTerms(observation, options, method, result));
  const StopRule rule{
      .max_iterations = options.max_iterations.value_or(ByEffort(options.effort, 20, 200, 1000)),
      .measure_interval = 8};
  const double tolerance = options.tolerance.value_or(ByEffort(options.effort, 1e-2, 1e-3, 1e-5));
  result.summary = Drive(*FilteredPrimalDual(problem.energy, sinogram, beam, tolerance, problem.x),
                         rule, "primal-dual", control);
  if (options.edges)
    result.edges = problem.penalty->LineProcess((*problem.energy.prior.map)(problem.x));
  result.image = std::move(problem.x);
  Scale(result.image, observation.image_unit);
  return result;
}

}  // namespace

int GridSize(int detectors, double axis, bool truncated) {
  constexpr double kTruncatedGrowth = 1.5;
  if (!truncated) return detectors;
  return static_cast<int>(
      std::max({kTruncatedGrowth * detectors, 2 * axis, 2 * (detectors - axis)}));
}

bool HasFilteredSolver(const RestorationOptions& options, Prior prior) {
  const restoration::PriorTraits& traits = restoration::TraitsOf(prior);
  return traits.family == restoration::PriorTraits::Family::kGradient &&
         variational::Potential{traits.potential}.convex() && options.reweightings.value_or(0) == 0;
}

absl::StatusOr<RestorationResult> SolveSlice(Sinogram sinogram, const SliceModel& model,
                                             const RestorationOptions& options, Method method,
                                             RunControl& control) {
  Beam beam = model.beam;
  Scale(sinogram.values, 1 / model.unit);
  if (!model.emission) Widen(model.grid / 2.0, sinogram, beam);
  // Counts need a projector without negative entries.
  const variational::Operator projector =
      model.emission  ? Radon({{model.grid, model.grid}}, beam.angles, beam.detectors, beam.axis)
      : beam.is_fan() ? FanBeam(model.grid, beam)
                      : FourierRadon(model.grid, beam);
  if (model.direct) return BackProject(sinogram, beam, model, *projector, control);

  const Defaults& defaults = model.emission ? kEmission : kTransmission;
  const double pixel_noise = model.noise / std::sqrt(beam.views());
  restoration::Observation observation{
      .data = {projector,
               std::make_shared<variational::Fidelity>(variational::Observed{
                   .likelihood = model.emission ? variational::Likelihood::kPoisson
                                                : variational::Likelihood::kGaussian,
                   .values = sinogram.values.Clone(),
                   .weights = sinogram.known.empty() ? Image() : sinogram.known.Clone()})},
      .start = FilteredBackProjection(*projector, beam, sinogram.values, RampWindow::kHann),
      .nonnegative = model.nonnegative,
      .image_unit = model.unit / model.pixel,
      .energy_unit = model.emission ? model.unit : model.unit * model.unit,
      .tv_weight = defaults.tv_weight / pixel_noise,
      .edge = pixel_noise,
      .block_lambda = defaults.block_lambda,
      .schedule = {.iterations = ByEffort(options.effort, 10, 25, 60),
                   .gradient_steps = 4,
                   .first_sigma = defaults.first_sigma * pixel_noise,
                   .last_sigma = defaults.last_sigma * pixel_noise,
                   .augmented = true}};
  KeepDisc(model.grid / 2.0, observation.start);
  if (model.nonnegative)
    Transform(observation.start, [](float value) { return std::max(0.0F, value); });
  if (IsFiltered(model, options, method))
    return SolveFiltered(observation, sinogram, beam, options, method, control);
  return restoration::Restore(observation, options, method, control);
}

double SliceBytes(const SliceModel& model, const RestorationOptions& options, Method method) {
  const Space image{{model.grid, model.grid}};
  const int count = model.beam.views();
  const Space views{{model.beam.detectors + model.grid / 2 + 2, count}};
  const int detectors = std::max(views.extent.width, model.grid + 2);
  const double projector = model.emission        ? RadonBytes(image, views.extent)
                           : model.beam.is_fan() ? FanBeamBytes(model.grid, detectors, count)
                                                 : FourierRadonBytes(model.grid, detectors, count);
  const Space widened{{detectors, count}};
  const double data = projector + LineDft::Bytes(3.0 * detectors) + 5 * widened.Bytes();
  if (model.direct) return data + 2 * image.Bytes();
  // The start, three of the unknown, and two of its gradient.
  if (IsFiltered(model, options, method))
    return data + 8 * widened.Bytes() + (options.edges ? 12 : 8) * image.Bytes();
  return restoration::RestoreBytes({image, widened, data}, options, method);
}

}  // namespace gibbs::tomography

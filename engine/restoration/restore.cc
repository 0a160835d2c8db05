#include "engine/restoration/restore.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "engine/restoration/grey_labels.h"
#include "engine/restoration/method.h"
#include "engine/restoration/priors.h"
#include "engine/restoration/regularizer.h"
#include "engine/variational/operators/blur.h"
#include "engine/variational/operators/differences.h"
#include "engine/variational/operators/window.h"
#include "engine/variational/solvers/alternation.h"
#include "engine/variational/solvers/proximal_solvers.h"

namespace gibbs::restoration {
namespace {

using enum RestorationSolver;
using Family = PriorTraits::Family;

// The block priors' weight in the observation's units, and the schedule for it.
std::pair<double, FrameSplitting::Schedule> PlanSplitting(const Observation& observation,
                                                          const RestorationOptions& options) {
  const double usual = observation.block_lambda;
  const double unit = std::sqrt(observation.energy_unit);
  const double lambda =
      std::clamp(options.lambda.value_or(usual * unit) / unit, 1e-4 * usual, 1e4 * usual);
  FrameSplitting::Schedule schedule = observation.schedule;
  schedule.last_sigma *= lambda / usual;
  schedule.first_sigma = std::max(schedule.first_sigma, schedule.last_sigma);
  schedule.iterations = options.max_iterations.value_or(schedule.iterations);
  return {lambda, std::move(schedule)};
}

void SolveInBlocks(const Observation& observation, const RestorationOptions& options, Method method,
                   RestorationResult& result, RunControl& control) {
  result.lambda =
      options.lambda.value_or(observation.block_lambda * std::sqrt(observation.energy_unit));
  auto [lambda, schedule] = PlanSplitting(observation, options);
  if (method.prior == Prior::kNonlocal) schedule.last_shrinkage = Shrinkage::kNonlocal;
  if (method.prior == Prior::kLearnt) {
    schedule.last_shrinkage = LearntShrinkage(options.effort);
    schedule.learnt_before = ByEffort(options.effort, 0, 1, 11);
  }
  result.image = observation.start.Clone();
  const variational::Energy energy =
      DataEnergy(observation, variational::Identity(Space::Of(result.image)));
  FrameSplitting solver(energy, result.image, lambda, schedule, options.spacing);
  result.summary = Drive(solver, {.max_iterations = schedule.iterations, .measure_interval = 5},
                         "splitting", control);
}

// Goes on from a point that may be a minimum already, and returns to it if rounding leads uphill.
class Polish final : public Solver {
 public:
  Polish(Solver& solver, Image& x)
      : solver_(solver), x_(x), first_(x.Clone()), start_(solver.Measure()) {}

  int Step(int most) override { return returned_ ? 0 : solver_.Step(most); }
  Measurement MeasureStart() override { return start_; }
  Measurement Measure() override {
    const Measurement now = solver_.Measure();
    returned_ = now.energy() > start_.energy();
    if (returned_) BlendInto(first_, {}, x_);
    return returned_ ? start_ : now;
  }
  Image Preview() const override { return solver_.Preview(); }

 private:
  Solver& solver_;
  Image& x_;
  Image first_;
  Measurement start_;
  bool returned_ = false;
};

std::unique_ptr<Solver> MakeSolver(RestorationSolver solver, Regularized& problem) {
  switch (solver) {
    case kPrimalDual:
      return variational::PrimalDual(problem.energy, problem.x);
    case kAdmm:
      return variational::Admm(problem.energy, problem.x);
    case kFista:
      return variational::Fista(problem.energy, problem.x);
    case kLegend:
      return variational::Legend(problem.energy, problem.x);
    case kArtur:
    // These have stages of their own, and never come here.
    case kShrinkage:
    case kSplitting:
    case kGnc:
    case kMeanField:
    case kLabels:
      break;
  }
  return variational::Artur(problem.energy, problem.x);
}

SolveSummary Iterate(Regularized& problem, const Observation& observation,
                     const RestorationOptions& options, Method method, RunControl& control) {
  const bool cheap_steps = method.solver == kPrimalDual || method.solver == kFista;
  StopRule rule{
      .max_iterations = options.max_iterations.value_or(ByEffort(options.effort, 40, 150, 1000) *
                                                        (cheap_steps ? 5 : 1)),
      .measure_interval = cheap_steps ? 10 : 4,
      .stall_tolerance = options.tolerance.value_or(ByEffort(options.effort, 1e-2, 1e-3, 1e-5)),
      .patience = 2};
  const char* stage = NameOf(method.solver);
  if (method.solver == kGnc || method.solver == kMeanField) {
    const int stages = std::min(ByEffort(options.effort, 10, 24, 80),
                                rule.max_iterations - rule.max_iterations / 2);
    const auto graduate = method.solver == kGnc ? variational::GraduatedNonConvexity
                                                : variational::MeanFieldAnnealing;
    const auto solver = graduate(problem.energy, problem.x, problem.penalty->potential(), stages);
    {
      const JobShare easing(control, 0.7);
      Drive(*solver, {.max_iterations = stages, .measure_interval = 4}, stage, control);
    }
    rule.max_iterations -= stages;
    Polish polish(*solver, problem.x);
    return Drive(polish, rule, stage, control);
  }
  if (variational::Potential& potential = problem.penalty->potential(); !potential.convex()) {
    // A descent from the noisy start would keep the noise as edges, so a convex prior goes first.
    const variational::Potential wanted =
        std::exchange(potential, {variational::Potential::Kind::kCharbonnier});
    const JobShare starting(control, 0.1);
    Drive(*variational::Artur(problem.energy, problem.x),
          {.max_iterations = 2, .measure_interval = 2}, "start", control);
    potential = wanted;
  }
  const std::unique_ptr<Solver> solver = MakeSolver(method.solver, problem);
  for (int left = ReweightingRounds(options, method); left > 0; --left) {
    const JobShare share(control, 1.0 / (left + 2));  // The last stage is twice as long.
    StopRule rough = rule;
    rough.stall_tolerance = std::max(rule.stall_tolerance, 1e-2);
    Drive(*solver, rough, "reweighting", control);
    problem.penalty->Reweight((*problem.energy.prior.map)(problem.x),
                              observation.edge * std::sqrt(observation.start.channels()));
  }
  return Drive(*solver, rule, stage, control);
}

absl::Status SolveRegularized(const Observation& observation, const RestorationOptions& options,
                              Method method, RestorationResult& result, RunControl& control) {
  const auto terms = [&] { return ChooseTerms(observation, options, method, result); };
  Regularized problem = Regularize(observation, options, method, terms());
  if (method.solver == kLabels) {
    GIBBS_ASSIGN_OR_RETURN(result.summary,
                           RestoreAsLabels(problem.energy, terms(), options, problem.x, control));
  } else {
    result.summary = Iterate(problem, observation, options, method, control);
  }
  // Splitting meets constraints only in the limit. A proximal step of length 0 is a projection.
  const variational::Energy& energy = problem.energy;
  result.image = (*energy.readout)(problem.x);
  if (observation.data.map->IsIdentity())
    energy.data.penalty->Prox(0, variational::ProxPart::kPoint, result.image);
  if (observation.nonnegative)
    energy.constraint.penalty->Prox(0, variational::ProxPart::kPoint, result.image);
  if (!options.synthesis && method.solver != kLabels) {
    BlendInto(result.image, {}, problem.x);
    result.summary.measurement = energy.Measure(problem.x);
  }
  if (options.edges) result.edges = problem.penalty->LineProcess((*energy.prior.map)(problem.x));
  return absl::OkStatus();
}

absl::StatusOr<RestorationResult> RestoreWhole(const Observation& observation,
                                               const RestorationOptions& options, Method method,
                                               RunControl& control) {
  RestorationResult result;
  if (method.solver == kSplitting) {
    SolveInBlocks(observation, options, method, result, control);
  } else {
    GIBBS_RETURN_IF_ERROR(SolveRegularized(observation, options, method, result, control));
  }
  for (Image* image : {&result.image, &result.edges}) {
    if (observation.view && !image->empty())
      *image = variational::Cut(*image, observation.corner, *observation.view);
  }
  Scale(result.image, observation.image_unit);
  return result;
}

double TileBytes(Space tile, const RestorationOptions& options, Method method) {
  return RestoreBytes({tile, tile, 2 * tile.Bytes()}, options, method);
}

OverlappingTiles PixelwiseTiles(Space image, const RestorationOptions& options, Method method) {
  // Holes that are wider than the margin are filled from the start's smooth guess.
  const int margin = image.extent.depth > 1 ? 16 : 64;
  return {image.extent, {margin, margin, margin}, options.tile_bytes, [&](Extent size) {
            return TileBytes({size, image.channels}, options, method);
          }};
}

}  // namespace

absl::StatusOr<RestorationResult> Restore(const Observation& observation,
                                          const RestorationOptions& options, Method method,
                                          RunControl& control) {
  const auto* data = dynamic_cast<const variational::Fidelity*>(observation.data.penalty.get());
  const OverlappingTiles tiles = PixelwiseTiles(Space::Of(observation.start), options, method);
  if (tiles.single() || data == nullptr || !observation.data.map->IsIdentity() || !IsLocal(method))
    return RestoreWhole(observation, options, method, control);
  return RestoreTiles(tiles, observation.start.extent(), 1, control,
                      [&](Cuboid box, RunControl& own) {
                        const variational::Observed& whole = data->observed();
                        Observation part{.start = Crop(observation.start, box),
                                         .nonnegative = observation.nonnegative,
                                         .image_unit = observation.image_unit,
                                         .energy_unit = observation.energy_unit,
                                         .tv_weight = observation.tv_weight,
                                         .edge = observation.edge,
                                         .block_lambda = observation.block_lambda,
                                         .schedule = observation.schedule};
                        part.data = {variational::Identity(Space::Of(part.start)),
                                     std::make_shared<variational::Fidelity>(variational::Observed{
                                         whole.likelihood, Crop(whole.values, box),
                                         Crop(whole.weights, box), whole.channels, whole.spread})};
                        return RestoreWhole(part, options, method, own);
                      });
}

absl::StatusOr<RestorationResult> RestoreTiles(
    const OverlappingTiles& tiles, Extent observed, int scale, RunControl& control,
    absl::FunctionRef<absl::StatusOr<RestorationResult>(Cuboid, RunControl&)> solve) {
  const auto scaled = [scale](Cuboid box) {
    return Cuboid{{scale * box.corner.x, scale * box.corner.y, box.corner.z},
                  {scale * box.size.width, scale * box.size.height, box.size.depth}};
  };
  RestorationResult result;
  const auto solve_and_paste = [&](const OverlappingTiles::Tile& tile,
                                   RunControl& own) -> absl::StatusOr<SolveSummary> {
    GIBBS_ASSIGN_OR_RETURN(const RestorationResult part, solve(tile.solved, own));
    const OverlappingTiles::Tile large{scaled(tile.kept), scaled(tile.solved)};
    Paste(part.image, large, scaled({{}, observed}).size, result.image);
    Paste(part.edges, large, scaled({{}, observed}).size, result.edges);
    result.sigma = part.sigma;
    result.lambda = part.lambda;
    result.delta = part.delta;
    return part.summary;
  };
  GIBBS_ASSIGN_OR_RETURN(result.summary, tiles.Solve(control, solve_and_paste, [&] {
    return Thumbnail(result.image, std::identity());
  }));
  return result;
}

double RestorePixelwiseBytes(Space image, int data_copies, const RestorationOptions& options,
                             Method method) {
  const OverlappingTiles tiles = PixelwiseTiles(image, options, method);
  if (tiles.single() || !IsLocal(method))
    return RestoreBytes({image, image, data_copies * image.Bytes()}, options, method);
  // The start, the result, and one that is kept during a sweep.
  const int copies = data_copies + (options.l_curve_points > 0 ? 3 : 2);
  return copies * image.Bytes() + (options.edges ? Image::Bytes(image.extent, 2) : 0) +
         TileBytes({tiles.largest(), image.channels}, options, method);
}

RestorationResult Unchanged(const Image& image, const RestorationOptions& options,
                            RunControl& control) {
  RestorationResult result{.image = image.Clone(),
                           .edges = options.edges ? Image(image.extent(), 1) : Image()};
  Transform(result.edges, [](float /*zero*/) { return 1.0F; });
  result.summary.measurement.lower_bound = 0;
  Stage stage(control, "unchanged");
  for (const int fraction : {0, 1})
    stage.Report(fraction, result.summary.measurement,
                 [&] { return Thumbnail(image, std::identity()); });
  return result;
}

double RestoreBytes(const ObservationSize& size, const RestorationOptions& options, Method method) {
  const Family family = TraitsOf(method.prior).family;
  const auto& [extent, channels] = size.unknown;
  // The start, the result, its crop, a result kept during a sweep, and a constraint's copies.
  const double shared = size.data_bytes + 4 * size.observed.Bytes() + 6 * size.unknown.Bytes();
  if (family == Family::kBlocks)
    return shared + size.unknown.Bytes() + ShrinkComponentsBytes(extent, method.prior);
  const int axes = variational::AxisCount(extent);
  int unknown_bands = family == Family::kTgv ? 1 + axes : 1;
  int bands = family == Family::kTgv ? axes * (axes + 3) / 2 : axes;
  Extent reach{1, 1};
  if (family == Family::kFrame) {
    const variational::Frame frame =
        variational::MakeFrame(TraitsOf(method.prior).frame, Image({1, 1, axes - 1}, 1));
    bands = static_cast<int>(frame.filters.size());
    reach = variational::Grown(frame.size, frame.size);
    if (options.synthesis) unknown_bands = bands;
  }
  // Solvers keep four of the unknown, and of the prior's values two, their weights and a
  // measurement. On the gradient, primal-dual and FISTA keep half as much.
  const int copies =
      family == Family::kGradient && (method.solver == kPrimalDual || method.solver == kFista) ? 2
                                                                                               : 4;
  return shared +
         Image::Bytes(variational::Grown(extent, reach), channels) *
             (copies * (unknown_bands + bands) + 2) +
         (method.solver == kLabels ? RestoreAsLabelsBytes(extent, options) : 0);
}

absl::StatusOr<RestorationResult> WithLCurve(
    const RestorationOptions& options, Method method, RunControl& control,
    absl::FunctionRef<absl::StatusOr<RestorationResult>(const RestorationOptions&)> solve) {
  int solves_left =
      options.l_curve_points == 0 ? 1 : options.l_curve_points + (options.lambda ? 1 : 2);
  const auto solve_share = [&](const RestorationOptions& trial) {
    const JobShare share(control, 1.0 / solves_left--);
    return solve(trial);
  };
  GIBBS_ASSIGN_OR_RETURN(RestorationResult result, solve_share(options));
  if (options.l_curve_points == 0 || result.lambda == 0) return result;
  // A block prior's weight counts twice: in its penalties, and in their scale.
  const int power = TraitsOf(method.prior).family == Family::kBlocks ? 2 : 1;
  RestorationOptions trial = options;
  std::vector<LCurvePoint> curve;
  for (const double weight :
       SweepWeights(result.lambda, std::pow(8, 1.0 / power), options.l_curve_points)) {
    trial.lambda = weight;
    GIBBS_ASSIGN_OR_RETURN(const RestorationResult point, solve_share(trial));
    if (control.Interruption()) break;
    const Measurement& energy = point.summary.measurement;
    curve.push_back({weight, energy.data_energy, energy.prior_energy / std::pow(weight, power)});
  }
  if (!options.lambda && !control.Interruption()) {
    trial.lambda = CornerWeight(curve);
    GIBBS_ASSIGN_OR_RETURN(RestorationResult corner, solve_share(trial));
    if (!control.Interruption()) result = std::move(corner);
  }
  if (const std::optional<StopReason> reason = control.Interruption())
    result.summary.stop_reason = *reason;
  result.l_curve = std::move(curve);
  return result;
}

absl::StatusOr<RestorationResult> SweepAndRestore(const Observation& observation,
                                                  std::optional<double> sigma,
                                                  const RestorationOptions& options, Method method,
                                                  RunControl& control) {
  GIBBS_ASSIGN_OR_RETURN(RestorationResult result,
                         WithLCurve(options, method, control, [&](const RestorationOptions& trial) {
                           return Restore(observation, trial, method, control);
                         }));
  result.sigma = sigma;
  return result;
}

}  // namespace gibbs::restoration

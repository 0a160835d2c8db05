#include "engine/mrf/solve.h"

#include <cmath>

#include "engine/mrf/feasibility.h"
#include "engine/mrf/lifting.h"
#include "engine/mrf/local_search.h"
#include "engine/mrf/message_passing.h"
#include "engine/mrf/moves.h"

namespace gibbs::mrf {
namespace {

bool IsTemperature(std::optional<double> value) {
  return !value || (*value >= 1e-30 && *value <= 1e30);
}

absl::Status CheckSolverFits(const LabelMatrix& matrix, const MrfOptions& options) {
  constexpr absl::string_view kAdvice = "; use the solver auto";
  absl::Status fit;
  if (options.solver == MrfSolver::kMaxflow) {
    GIBBS_REQUIRE(matrix.labels() <= 2, "solver: maxflow needs two labels, not ", matrix.labels(),
                  kAdvice);
    fit = Prefixed("maxflow needs a submodular matrix, but ", matrix.CheckSwap());
    GIBBS_REQUIRE(fit.ok(), "solver: ", fit.message(), kAdvice);
  } else if (options.solver == MrfSolver::kSwap && !options.truncate_moves) {
    fit = Prefixed("swap needs a semimetric, but ", matrix.CheckSwap());
  } else if (options.solver == MrfSolver::kExpansion && !options.truncate_moves) {
    fit = Prefixed("expansion needs a metric, but ", matrix.CheckExpansion());
  }
  GIBBS_REQUIRE(fit.ok(), "solver: ", fit.message(), kAdvice, ", or set truncate_moves");
  return absl::OkStatus();
}

// Runs solvers one after another on one model, each from the best labeling so far.
class Stages {
 public:
  Stages(const Model& model, const MrfOptions& options, RunControl& control)
      : model_(model),
        options_(options),
        control_(control),
        best_(model),
        tolerance_(options.tolerance.value_or(ByEffort(options.effort, 1e-2, 1e-4, 1e-6))) {}

  absl::StatusOr<MrfResult> Run(Labeling initial) && {
    if (!initial.empty()) best_.Offer(initial);
    initial = {};
    GIBBS_RETURN_IF_ERROR(Minimize());
    if (!IsFeasible()) {
      GIBBS_RETURN_IF_ERROR(MakeFeasible());
      SearchLocally(MrfSolver::kIcm);
    }
    if (!options_.isotropic) result_.summary.measurement = best_.measurement();
    result_.labeling = std::move(best_).Take();
    if (options_.confidence && result_.confidence.empty()) {
      // From the result, since strong edges give sum-product other fixed points too.
      BestLabeling most_probable(model_);
      most_probable.Offer(result_.labeling);
      MessagePassing solver(model_, MessageMethod::kSumProduct, most_probable,
                            options_.temperature);
      Drive(solver, SumProductRule(std::nullopt), "confidence", control_);
      result_.confidence = solver.Confidence(result_.labeling);
    }
    return std::move(result_);
  }

 private:
  absl::Status Minimize() {
    const LabelMatrix& matrix = model_.pairwise();
    MrfSolver solver = options_.solver;
    if (solver == MrfSolver::kAuto && matrix.cap() * model_.profile().weights.total == 0 &&
        !matrix.has_forbidden()) {
      // No edge costs anything, so every node takes its cheapest label.
      best_.OfferBound(best_.Offer(CheapestLabels(model_.unary())).energy());
      Stage(control_, "per-node").Report(1, best_.measurement(), [this] {
        return LabelThumbnail(best_.labeling());
      });
      return absl::OkStatus();
    }
    if (solver == MrfSolver::kAuto && OneCutSuffices(matrix)) solver = MrfSolver::kMaxflow;
    switch (solver) {
      case MrfSolver::kAuto:
        // TRW-S finds the large structure and a bound; moves then mend what its rounding left.
        PassMessages(MrfSolver::kTrws, ByEffort(options_.effort, 8, 32, 512));
        if (IsDone()) break;
        GIBBS_RETURN_IF_ERROR(MakeFeasible());
        MakeMoves(MrfSolver::kExpansion);
        if (options_.effort == Effort::kBest && !IsDone() && !matrix.CheckExpansion().ok())
          MakeMoves(MrfSolver::kSwap);
        break;
      case MrfSolver::kTrws:
      case MrfSolver::kBeliefPropagation:
      case MrfSolver::kSumProduct:
        PassMessages(solver, ByEffort(options_.effort, 64, 512, 4096));
        break;
      case MrfSolver::kLifting:
        Lift();
        break;
      case MrfSolver::kMaxflow:
        MakeMoves(solver);
        break;
      case MrfSolver::kExpansion:
      case MrfSolver::kSwap:
        // Expansions grow whole regions out of one label; swaps cannot.
        if (best_.empty())
          best_.Offer(solver == MrfSolver::kSwap ? CheapestLabels(model_.unary())
                                                 : Labeling(model_.extent(), 1));
        if (matrix.has_forbidden()) GIBBS_RETURN_IF_ERROR(MakeFeasible());
        MakeMoves(solver);
        break;
      case MrfSolver::kIcm:
      case MrfSolver::kAnnealing:
        if (best_.empty()) best_.Offer(CheapestLabels(model_.unary()));
        GIBBS_RETURN_IF_ERROR(MakeFeasible());
        SearchLocally(solver);
        break;
    }
    return absl::OkStatus();
  }

  bool IsFeasible() const { return std::isfinite(best_.measurement().energy()); }
  bool IsDone() const {
    return result_.summary.stop_reason == StopReason::kConverged || control_.Interruption();
  }

  absl::Status MakeFeasible() {
    if (IsFeasible()) return absl::OkStatus();
    GIBBS_ASSIGN_OR_RETURN(const Labeling feasible, FindFeasible(model_, best_.labeling()));
    best_.Offer(feasible);
    return absl::OkStatus();
  }

  void Record(MrfSolver name, const SolveSummary& summary) {
    result_.solvers.push_back(name);
    result_.summary = summary;
  }

  StopRule SumProductRule(std::optional<int> max_iterations) const {
    return {.max_iterations = max_iterations.value_or(ByEffort(options_.effort, 4, 16, 64)),
            .measure_interval = 4,
            .patience = 1};
  }

  void PassMessages(MrfSolver name, int max_iterations) {
    if (name == MrfSolver::kSumProduct) {
      MessagePassing solver(model_, MessageMethod::kSumProduct, best_, options_.temperature);
      Record(name, Drive(solver, SumProductRule(options_.max_iterations), "sum-product", control_));
      if (options_.confidence && IsFeasible())
        result_.confidence = solver.Confidence(best_.labeling());
      return;
    }
    const bool trws = name == MrfSolver::kTrws;
    MessagePassing solver(model_, trws ? MessageMethod::kTreeReweighted : MessageMethod::kMinSum,
                          best_);
    const StopRule rule{.max_iterations = options_.max_iterations.value_or(max_iterations),
                        .gap_tolerance = tolerance_,
                        .measure_interval = 16,
                        .stall_tolerance = tolerance_ / 4,
                        .patience = 2};
    Record(name, Drive(solver, rule, trws ? "trws" : "bp", control_));
  }

  void Lift() {
    if (best_.empty() || !IsFeasible()) best_.Offer(CheapestLabels(model_.unary()));
    Lifting solver(model_, options_.isotropic, best_.labeling());
    const StopRule rule{
        .max_iterations =
            options_.max_iterations.value_or(ByEffort(options_.effort, 300, 2000, 20000)),
        .gap_tolerance = options_.tolerance.value_or(ByEffort(options_.effort, 1e-2, 1e-3, 1e-6)),
        .measure_interval = 20,
        .stall_tolerance = options_.isotropic ? tolerance_ : 0,
        .patience = options_.isotropic ? 3 : 0};
    Record(MrfSolver::kLifting, Drive(solver, rule, "lifting", control_));
    // An isotropic result is the best by another energy than the model's.
    best_.Forget();
    best_.Offer(std::move(solver).TakeLabeling());
    best_.OfferBound(*result_.summary.measurement.lower_bound);
  }

  void MakeMoves(MrfSolver name) {
    using Kind = MoveMaking::Kind;
    if (name == MrfSolver::kMaxflow) {
      MoveMaking solver(model_, Kind::kSingleCut, best_);
      Record(name, Drive(solver, {.max_iterations = 1, .gap_tolerance = 1}, "maxflow", control_));
      return;
    }
    const bool swap = name == MrfSolver::kSwap;
    MoveMaking solver(model_, swap ? Kind::kSwap : Kind::kExpansion, best_);
    const int cycle = std::max(1, solver.moves_per_cycle());
    const StopRule rule{
        .max_iterations =
            options_.max_iterations.value_or(cycle * ByEffort(options_.effort, 2, 50, 500)),
        .gap_tolerance = tolerance_,
        .measure_interval = cycle,
        .stall_tolerance = options_.solver == MrfSolver::kAuto ? 10 * tolerance_ : 0,
        .patience = 1};
    Record(name, Drive(solver, rule, swap ? "swap" : "expansion", control_));
  }

  void SearchLocally(MrfSolver name) {
    const bool icm = name == MrfSolver::kIcm;
    const CoolingSchedule schedule = icm ? CoolingSchedule() : ChooseSchedule();
    LocalSearch solver(model_, schedule, options_.change_rate, options_.seed, best_);
    constexpr int kIcmSweeps = 1000;
    const int limit = icm ? options_.max_iterations.value_or(kIcmSweeps)
                          : schedule.sweeps + std::min(kIcmSweeps, std::numeric_limits<int>::max() -
                                                                       schedule.sweeps);
    Record(name, Drive(solver,
                       {.max_iterations = limit,
                        .gap_tolerance = tolerance_,
                        .measure_interval = icm ? 2 : 8},
                       icm ? "icm" : "annealing", control_));
  }

  // From about where a Potts model of these edges orders, to where the least step is rarely taken.
  CoolingSchedule ChooseSchedule() const {
    const CostProfile& profile = model_.profile();
    const double weight = profile.weights.Typical();
    const double fallback = std::max(profile.unary.Typical(), profile.resolution);
    const bool coupled = weight * model_.pairwise().cap() > 0;
    const double hot = coupled ? 1.5 * weight * model_.pairwise().cap() : fallback;
    const double cold = (coupled ? weight * model_.pairwise().least_step() : fallback) / 16;
    const double start =
        options_.start_temperature.value_or(std::max(hot, options_.end_temperature.value_or(0)));
    return {options_.cooling, start, options_.end_temperature.value_or(std::min(cold, start)),
            options_.max_iterations.value_or(ByEffort(options_.effort, 100, 500, 5000))};
  }

  const Model& model_;
  const MrfOptions& options_;
  RunControl& control_;
  BestLabeling best_;
  double tolerance_;
  MrfResult result_;
};

}  // namespace

absl::Status MrfOptions::Validate() const {
  GIBBS_REQUIRE(max_iterations.value_or(1) >= 1, "max_iterations: ", *max_iterations,
                " is below 1");
  GIBBS_REQUIRE(!tolerance || (*tolerance >= 0 && *tolerance <= 1), "tolerance: ", *tolerance,
                " is not from 0 to 1");
  GIBBS_REQUIRE(!isotropic || solver == MrfSolver::kLifting,
                "isotropic: it applies to the solver lifting");
  GIBBS_REQUIRE(change_rate >= 0 && change_rate <= 1, "change_rate: ", change_rate,
                " is not from 0 to 1");
  GIBBS_REQUIRE(IsTemperature(temperature), "temperature: ", temperature,
                " is not from 1e-30 to 1e30");
  GIBBS_REQUIRE(IsTemperature(start_temperature), "start_temperature: ", *start_temperature,
                " is not from 1e-30 to 1e30");
  GIBBS_REQUIRE(IsTemperature(end_temperature), "end_temperature: ", *end_temperature,
                " is not from 1e-30 to 1e30");
  GIBBS_REQUIRE(end_temperature.value_or(0) <= start_temperature.value_or(kForbidden),
                "end_temperature: it is above start_temperature");
  return absl::OkStatus();
}

absl::StatusOr<MrfResult> SolveMrf(const Model& model, const MrfOptions& options, Labeling initial,
                                   RunControl& control) {
  GIBBS_RETURN_IF_ERROR(options.Validate());
  GIBBS_RETURN_IF_ERROR(CheckSolverFits(model.pairwise(), options));
  if (options.solver == MrfSolver::kLifting) GIBBS_RETURN_IF_ERROR(Lifting::Check(model));
  return Stages(model, options, control).Run(std::move(initial));
}

double SolveMrfBytes(const ModelSize& size, const MrfOptions& options) {
  const auto uses = [&](auto... solvers) { return ((options.solver == solvers) || ...); };
  // The stages run one at a time.
  double stage = std::max(LocalSearch::Bytes(size), size.narrow ? 0 : FindFeasibleBytes(size));
  if (options.confidence || !uses(MrfSolver::kMaxflow, MrfSolver::kExpansion, MrfSolver::kSwap,
                                  MrfSolver::kIcm, MrfSolver::kAnnealing)) {
    stage = std::max(stage, MessagePassing::Bytes(size));
  }
  if (uses(MrfSolver::kAuto, MrfSolver::kMaxflow, MrfSolver::kExpansion, MrfSolver::kSwap)) {
    stage = std::max(
        stage, MoveMaking::Bytes(size, uses(MrfSolver::kMaxflow) ? MoveMaking::Kind::kSingleCut
                                                                 : MoveMaking::Kind::kSwap));
  }
  if (uses(MrfSolver::kLifting)) stage = std::max(stage, Lifting::Bytes(size));
  return stage + Labeling::Bytes(size.extent, 2) +
         (options.confidence ? Image::Bytes(size.extent, 1) : 0);
}

}  // namespace gibbs::mrf

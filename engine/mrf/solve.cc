#include "engine/mrf/solve.h"

#include <cmath>
#include <unordered_set>

#include "engine/core/checks.h"
#include "engine/mrf/adjacency.h"
#include "engine/mrf/cut_scale.h"
#include "engine/mrf/feasibility.h"
#include "engine/mrf/lifting.h"
#include "engine/mrf/local_search.h"
#include "engine/mrf/message_passing.h"
#include "engine/mrf/message_scale.h"
#include "engine/mrf/moves.h"
#include "engine/mrf/qpbo_moves.h"

namespace gibbs::mrf {
namespace {

bool IsTemperature(std::optional<double> value) {
  return !value || (*value >= 1e-30 && *value <= 1e30);
}

// The first error that `check` finds in the matrix of any edge, with the sign of its weight.
absl::Status CheckMatrices(const Model& model, absl::Status (LabelMatrix::*check)() const) {
  if (model.uniform()) return (model.pairwise().*check)();
  constexpr size_t kMostShared = kVolumeOffsets.size();
  std::array<std::unordered_set<const double*>, 2> checked;
  absl::Status status;
  ForEachEdge(model, [&](Edge ends, const EdgeTable& table) {
    auto& seen = checked[table.weight < 0 ? 1 : 0];
    if (!status.ok() || seen.contains(table.entries)) return;
    if (seen.size() < kMostShared) seen.insert(table.entries);
    std::vector<double> values(table.entries,
                               table.entries + ptrdiff_t{table.labels} * table.labels);
    for (double& value : values) value = table.weight < 0 ? -value : value;
    status = (LabelMatrix(table.labels, std::move(values)).*check)();
    if (!status.ok())
      status = Invalid("between nodes ", ends.first, " and ", ends.second, ", ", status.message());
  });
  return status;
}

absl::Status CheckSolverFits(const Model& model, const MrfOptions& options) {
  constexpr absl::string_view kAdvice = "; use the solver auto";
  const MrfSolver solver = options.solver;
  if (!model.label_costs().empty()) {
    GIBBS_REQUIRE(
        solver == MrfSolver::kAuto || solver == MrfSolver::kExpansion || solver == MrfSolver::kQpbo,
        "solver: label costs need auto, expansion or qpbo");
    GIBBS_REQUIRE(!options.confidence && !options.marginals,
                  "label_costs: they do not go with confidence or marginals");
  }
  absl::Status fit;
  if (solver == MrfSolver::kMaxflow) {
    GIBBS_REQUIRE(model.labels() <= 2, "solver: maxflow needs two labels, not ", model.labels(),
                  kAdvice);
    GIBBS_REQUIRE(model.labels() == 1 || model.profile().edges.submodular,
                  "solver: maxflow needs a submodular matrix, but ",
                  CheckMatrices(model, &LabelMatrix::CheckSwap).message(), kAdvice);
  } else if (solver == MrfSolver::kSwap && !options.truncate_moves) {
    fit = Prefixed("swap needs a semimetric, but ", CheckMatrices(model, &LabelMatrix::CheckSwap));
  } else if (solver == MrfSolver::kExpansion && !options.truncate_moves) {
    fit = Prefixed("expansion needs a metric, but ",
                   CheckMatrices(model, &LabelMatrix::CheckExpansion));
  }
  GIBBS_REQUIRE(fit.ok(), "solver: ", fit.message(), kAdvice, " or qpbo, or set truncate_moves");
  return solver == MrfSolver::kLifting ? Lifting::Check(model) : absl::OkStatus();
}

absl::Status CheckInitial(const Model& model, const Labeling& initial) {
  GIBBS_RETURN_IF_ERROR(CheckMask("initial", initial, model.extent()));
  for (int row = 0; row < initial.rows(); ++row) {
    const Label* labels = initial.Row(row);
    const Label greatest = std::ranges::max(std::span(labels, initial.width()));
    GIBBS_REQUIRE(
        greatest < model.labels(), "initial: ",
        model.NodeName(row, std::find(labels, labels + initial.width(), greatest) - labels), " is ",
        greatest, ", but the labels are 0 to ", model.labels() - 1);
  }
  return absl::OkStatus();
}

// With 18 or 26 neighbours, messages take many times the memory and time that moves do.
bool AutoPassesMessages(Topology topology) {
  return topology != Topology::kVolume18 && topology != Topology::kVolume26;
}

// Gives a solver's stage a share of what is left of the job. Once it has converged no other stage
// will follow, so it then takes all.
class SharedStage final : public Solver {
 public:
  SharedStage(Solver& solver, RunControl& control, double share, double tolerance)
      : solver_(solver), share_(std::in_place, control, share), tolerance_(tolerance) {}

  int Step(int most) override { return solver_.Step(most); }
  Measurement MeasureStart() override { return solver_.MeasureStart(); }
  Measurement Measure() override {
    const Measurement measurement = solver_.Measure();
    if (measurement.RelativeGap() <= tolerance_) share_.reset();
    return measurement;
  }
  Image Preview() const override { return solver_.Preview(); }
  bool MayAbandonSteps() const override { return solver_.MayAbandonSteps(); }

 private:
  Solver& solver_;
  std::optional<JobShare> share_;
  double tolerance_;
};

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
    const bool probabilities = options_.confidence || options_.marginals;
    {
      const JobShare share(control_,
                           probabilities && options_.solver != MrfSolver::kSumProduct ? 0.6 : 1);
      GIBBS_RETURN_IF_ERROR(Minimize());
      if (!IsFeasible()) {
        GIBBS_RETURN_IF_ERROR(MakeFeasible());
        SearchLocally(MrfSolver::kIcm);
      }
    }
    if (!options_.isotropic) result_.summary.measurement = best_.measurement();
    result_.labeling = std::move(best_).Take();
    if (probabilities && result_.confidence.empty()) FindProbabilities();
    if (!options_.confidence) result_.confidence = {};
    return std::move(result_);
  }

 private:
  // Sum-product from the result, since strong edges give it other fixed points too. The stage
  // reports the result's energy, which it does not change.
  void FindProbabilities() {
    Stage stage(control_, "confidence");
    const auto preview = [this] { return LabelThumbnail(result_.labeling); };
    stage.Report(0, result_.summary.measurement, preview);
    BestLabeling most_probable(model_);
    most_probable.Offer(result_.labeling);
    MessagePassing solver(model_, MessageMethod::kSumProduct, most_probable, options_.temperature);
    RunControl quiet = control_.Quiet();
    Drive(solver, SumProductRule(std::nullopt), "confidence", quiet);
    control_.AddIterations(quiet.iterations());
    ReadProbabilities(solver, result_.labeling);
    stage.Report(1, result_.summary.measurement, preview);
  }

  void ReadProbabilities(MessagePassing& solver, const Labeling& labeling) {
    result_.confidence = Image(model_.extent(), 1);
    if (options_.marginals) result_.marginals = Image(model_.extent(), model_.labels());
    solver.Probabilities(labeling, result_.confidence, result_.marginals);
  }

  void EnsureStart() {
    if (best_.empty()) best_.Offer(CheapestLabels(model_.unary()));
  }

  // No edge costs anything, so every node takes its cheapest label.
  void LabelEachNode() {
    const Labeling cheapest = CheapestLabels(model_.unary());
    Stage stage(control_, "per-node");
    const auto preview = [this] { return LabelThumbnail(best_.labeling()); };
    const bool started = !best_.empty();
    if (started) stage.Report(0, best_.measurement(), preview);
    best_.OfferBound(best_.Offer(cheapest).energy());
    if (!started) stage.Report(0, best_.measurement(), preview);
    stage.Report(1, best_.measurement(), preview);
  }

  // TRW-S finds the large structure and a bound; moves then mend what its rounding left.
  absl::Status ChooseAndMinimize() {
    const bool label_costs = !model_.label_costs().empty();
    if (model_.labels() == 2 && !model_.profile().edges.submodular) {
      MakeQpboMoves(MrfSolver::kQpbo, 0.4, 1);
      if (IsDone()) return absl::OkStatus();
    }
    if (AutoPassesMessages(model_.topology())) {
      PassMessages(MrfSolver::kTrws, ByEffort(options_.effort, 8, 32, 512), 0.5);
      if (IsDone()) return absl::OkStatus();
    }
    EnsureStart();
    GIBBS_RETURN_IF_ERROR(MakeFeasible());
    const bool best = options_.effort == Effort::kBest;
    const bool truncated = (best || options_.qpbo_moves || model_.general()) &&
                           !CheckMatrices(model_, &LabelMatrix::CheckExpansion).ok();
    const bool swaps = truncated && best && !label_costs;
    const bool qpbo = label_costs || (truncated && (options_.qpbo_moves || model_.general()));
    if (!label_costs) MakeMoves(MrfSolver::kExpansion, swaps || qpbo ? 0.3 : 1);
    if (swaps && !IsDone()) MakeMoves(MrfSolver::kSwap, qpbo ? 0.5 : 1);
    if (qpbo && (result_.solvers.empty() || !IsDone()))
      MakeQpboMoves(truncated ? MrfSolver::kQpbo : MrfSolver::kExpansion);
    return absl::OkStatus();
  }

  absl::Status Minimize() {
    const EdgeSummary& edges = model_.profile().edges;
    const bool label_costs = !model_.label_costs().empty();
    MrfSolver solver = options_.solver;
    if (solver == MrfSolver::kAuto && edges.range_total == 0 && !edges.has_forbidden) {
      LabelEachNode();
      return absl::OkStatus();
    }
    if (solver == MrfSolver::kAuto && edges.submodular && !label_costs)
      solver = MrfSolver::kMaxflow;
    switch (solver) {
      case MrfSolver::kAuto:
        return ChooseAndMinimize();
      case MrfSolver::kTrws:
      case MrfSolver::kBeliefPropagation:
      case MrfSolver::kSumProduct:
        PassMessages(solver, ByEffort(options_.effort, 64, 512, 4096));
        break;
      case MrfSolver::kLifting:
        Lift();
        break;
      case MrfSolver::kQpbo:
        EnsureStart();
        if (edges.has_forbidden) GIBBS_RETURN_IF_ERROR(MakeFeasible());
        MakeQpboMoves(solver);
        break;
      case MrfSolver::kMaxflow:
        EnsureStart();
        MakeMoves(solver);
        break;
      case MrfSolver::kExpansion:
      case MrfSolver::kSwap:
        // Expansions grow whole regions out of one label; swaps cannot.
        if (best_.empty())
          best_.Offer(solver == MrfSolver::kSwap ? CheapestLabels(model_.unary())
                                                 : Labeling(model_.extent(), 1));
        if (edges.has_forbidden) GIBBS_RETURN_IF_ERROR(MakeFeasible());
        label_costs ? MakeQpboMoves(solver) : MakeMoves(solver);
        break;
      case MrfSolver::kIcm:
      case MrfSolver::kAnnealing:
        EnsureStart();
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

  void RunStage(MrfSolver name, Solver& solver, const StopRule& rule, std::string_view stage,
                double share = 1) {
    SharedStage shared(solver, control_, share, rule.gap_tolerance);
    result_.summary = Drive(shared, rule, stage, control_);
    result_.solvers.push_back(name);
  }

  StopRule SumProductRule(std::optional<int> max_iterations) const {
    return {.max_iterations = max_iterations.value_or(ByEffort(options_.effort, 4, 16, 64)),
            .measure_interval = 4,
            .patience = 1};
  }

  void PassMessages(MrfSolver name, int max_iterations, double share = 1) {
    if (name == MrfSolver::kSumProduct) {
      MessagePassing solver(model_, MessageMethod::kSumProduct, best_, options_.temperature);
      RunStage(name, solver, SumProductRule(options_.max_iterations), "sum-product");
      if ((options_.confidence || options_.marginals) && IsFeasible())
        ReadProbabilities(solver, best_.labeling());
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
    RunStage(name, solver, rule, trws ? "trws" : "bp", share);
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
    RunStage(MrfSolver::kLifting, solver, rule, "lifting");
    // An isotropic result is the best by another energy than the model's.
    best_.Forget();
    best_.Offer(std::move(solver).TakeLabeling());
    best_.OfferBound(*result_.summary.measurement.lower_bound);
  }

  void MakeMoves(MrfSolver name, double share = 1) {
    using Kind = MoveMaking::Kind;
    if (name == MrfSolver::kMaxflow) {
      MoveMaking solver(model_, Kind::kSingleCut, best_);
      RunStage(name, solver, {.max_iterations = 1, .gap_tolerance = 1}, "maxflow");
      return;
    }
    const bool swap = name == MrfSolver::kSwap;
    MoveMaking solver(model_, swap ? Kind::kSwap : Kind::kExpansion, best_);
    RunStage(name, solver, MoveRule(std::max(1, solver.moves_per_cycle())),
             swap ? "swap" : "expansion", share);
  }

  void MakeQpboMoves(MrfSolver name, double share = 1, std::optional<int> moves = std::nullopt) {
    EnsureStart();
    QpboMoves solver(model_, best_);
    StopRule rule = MoveRule(solver.moves_per_cycle());
    rule.max_iterations = moves.value_or(rule.max_iterations);
    RunStage(name, solver, rule, name == MrfSolver::kQpbo ? "qpbo" : "expansion", share);
  }

  StopRule MoveRule(int cycle) const {
    return {.max_iterations =
                options_.max_iterations.value_or(cycle * ByEffort(options_.effort, 2, 50, 500)),
            .gap_tolerance = tolerance_,
            .measure_interval = cycle,
            .stall_tolerance = options_.solver == MrfSolver::kAuto ? 10 * tolerance_ : 0,
            .patience = 1};
  }

  void SearchLocally(MrfSolver name) {
    const bool icm = name == MrfSolver::kIcm;
    const CoolingSchedule schedule = icm ? CoolingSchedule() : ChooseSchedule();
    LocalSearch solver(model_, schedule, options_.change_rate, options_.seed, best_);
    constexpr int kIcmSweeps = 1000;
    const int limit = icm ? options_.max_iterations.value_or(kIcmSweeps)
                          : schedule.sweeps + std::min(kIcmSweeps, std::numeric_limits<int>::max() -
                                                                       schedule.sweeps);
    RunStage(
        name, solver,
        {.max_iterations = limit, .gap_tolerance = tolerance_, .measure_interval = icm ? 2 : 8},
        icm ? "icm" : "annealing");
  }

  // From about where a Potts model of these edges orders, to where the least step is rarely taken.
  CoolingSchedule ChooseSchedule() const {
    const CostProfile& profile = model_.profile();
    const double fallback = std::max(profile.unary.Typical(), profile.resolution);
    const bool coupled = profile.edges.typical_range > 0;
    const double hot = coupled ? 1.5 * profile.edges.typical_range : fallback;
    const double cold = (coupled ? profile.edges.typical_step : fallback) / 16;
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
  GIBBS_RETURN_IF_ERROR(CheckInitial(model, initial));
  GIBBS_RETURN_IF_ERROR(CheckSolverFits(model, options));
  return Stages(model, options, control).Run(std::move(initial));
}

bool IsNarrow(const Model& model) {
  return model.unary().narrow() && model.weights().narrow() &&
         !model.profile().edges.has_forbidden && ChooseCutScale(model, 2).capacity_bytes <= 4 &&
         ChooseMessageScale(model).lane != LaneType::kDouble;
}

double SolveMrfBytes(const ModelSize& size, const MrfOptions& options) {
  const auto uses = [&](auto... solvers) { return ((options.solver == solvers) || ...); };
  // The stages run one at a time.
  double stage = std::max(LocalSearch::Bytes(size), size.narrow ? 0 : FindFeasibleBytes(size));
  const bool probabilities = options.confidence || options.marginals;
  if (probabilities ||
      uses(MrfSolver::kTrws, MrfSolver::kBeliefPropagation, MrfSolver::kSumProduct) ||
      (uses(MrfSolver::kAuto) && AutoPassesMessages(size.topology))) {
    stage = std::max(stage, MessagePassing::Bytes(size));
  }
  if (uses(MrfSolver::kQpbo) ||
      (uses(MrfSolver::kAuto, MrfSolver::kExpansion) && (size.general || options.qpbo_moves))) {
    stage = std::max(stage, QpboMoves::Bytes(size));
  }
  if (uses(MrfSolver::kAuto, MrfSolver::kMaxflow, MrfSolver::kExpansion, MrfSolver::kSwap)) {
    stage = std::max(
        stage, MoveMaking::Bytes(size, uses(MrfSolver::kMaxflow) ? MoveMaking::Kind::kSingleCut
                                                                 : MoveMaking::Kind::kSwap));
  }
  if (uses(MrfSolver::kLifting)) stage = std::max(stage, Lifting::Bytes(size));
  return stage + Labeling::Bytes(size.extent, 2) +
         (probabilities ? Image::Bytes(size.extent, options.marginals ? 1 + size.labels : 1) : 0);
}

}  // namespace gibbs::mrf

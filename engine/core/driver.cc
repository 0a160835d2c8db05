#include "engine/core/driver.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/core/cancellation.h"

namespace gibbs {
namespace {

struct Checkpoint {
  int iteration = 0;
  Measurement measurement;
};

// The iteration at which a gap of c n^-p, fitted to two checkpoints, reaches `tolerance`.
double PredictConvergence(const Checkpoint& earlier, const Checkpoint& later, double tolerance) {
  const double gap = later.measurement.RelativeGap();
  const double power = std::log(earlier.measurement.RelativeGap() / gap) /
                       std::log(static_cast<double>(later.iteration) / earlier.iteration);
  if (!(power > 0)) return std::numeric_limits<double>::infinity();
  constexpr double kSteepening = 1.12;  // The power grows as a solve goes on.
  return later.iteration * std::pow(gap / tolerance, 1 / (kSteepening * power));
}

// How many iterations to run before the next measurement.
int NextInterval(const StopRule& rule, const std::optional<Checkpoint>& earlier,
                 const Checkpoint& last) {
  double interval = std::max(rule.measure_interval, last.iteration / 8);
  if (rule.extrapolate_gap && earlier) {
    const double target = PredictConvergence(*earlier, last, rule.gap_tolerance);
    interval = std::clamp<double>(std::ceil(target - last.iteration), 1 + last.iteration / 16.0,
                                  2.0 * last.iteration);
  }
  return static_cast<int>(std::min<double>(interval, rule.max_iterations - last.iteration));
}

bool HasStalled(const StopRule& rule, const Measurement& before, const Measurement& now) {
  const double bound_gain = now.lower_bound.value_or(0) - before.lower_bound.value_or(0);
  if (std::isinf(now.energy())) return bound_gain <= 0;
  const double gain = std::abs(before.energy() - now.energy()) + bound_gain;
  return gain <= rule.stall_tolerance * std::abs(now.energy() - now.constant);
}

// The larger of the share of iterations used and the share of the gap's decades closed.
double EstimateFraction(const StopRule& rule, const Checkpoint& last) {
  const double used = static_cast<double>(last.iteration) / std::max(1, rule.max_iterations);
  const double closed = std::log(last.measurement.RelativeGap()) / std::log(rule.gap_tolerance);
  return std::min(1.0, closed > used ? std::max(used, closed * closed) : used);
}

}  // namespace

double Measurement::RelativeGap() const {
  if (!lower_bound || std::isinf(energy())) return std::numeric_limits<double>::infinity();
  const double gap = energy() - *lower_bound;
  return gap <= 0 || energy() <= constant ? 0 : gap / (energy() - constant);
}

std::optional<StopReason> RunControl::Interruption() const {
  if (options_.finish_now != nullptr && *options_.finish_now) return StopReason::kFinishRequested;
  if (options_.time_budget_seconds && seconds() >= *options_.time_budget_seconds) {
    return StopReason::kTimeBudget;
  }
  return std::nullopt;
}

bool RunControl::Attempt(absl::FunctionRef<void()> work) const {
  if (Interruption()) return false;
  if (!MayBeInterrupted()) {
    work();
    return true;
  }
  try {
    Hurry([&] {
      StopSignals signals = CancellationScope::Current();
      signals.abandon = true;
      const CancellationScope scope(signals);
      work();
    });
  } catch (const Abandoned&) {
    return false;
  }
  return true;
}

void RunControl::Hurry(absl::FunctionRef<void()> work) const {
  // Work that nobody can interrupt stays subject to the job around it.
  if (!MayBeInterrupted()) return work();
  const std::function<bool()> interrupted = [this] { return Interruption().has_value(); };
  StopSignals signals = CancellationScope::Current();
  signals.interrupted = &interrupted;
  const CancellationScope scope(signals);
  work();
}

JobShare::JobShare(RunControl& control, double share)
    : control_(control), outer_end_(control.share_end_) {
  control.share_end_ = std::lerp(control.done_, outer_end_, std::clamp(share, 0.0, 1.0));
}

JobShare::~JobShare() {
  control_.done_ = std::max(control_.done_, control_.share_end_);
  control_.share_end_ = outer_end_;
  if (control_.options_.on_advance) control_.options_.on_advance(control_.done_);
}

void Stage::Report(double fraction, const Measurement& measurement,
                   absl::FunctionRef<Image()> preview) {
  control_.done_ = std::max(control_.done_, std::lerp(begin_, control_.share_end_, fraction));
  if (!control_.observed()) return;
  control_.options_.observer({name_, fraction, control_.iterations_, control_.seconds(),
                              measurement, index_, control_.done_},
                             preview);
}

SolveSummary Drive(Solver& solver, const StopRule& rule, std::string_view name,
                   RunControl& control) {
  Stage stage(control, name);
  const auto preview = [&solver] { return solver.Preview(); };
  if (control.observed()) stage.Report(0, solver.MeasureStart(), preview);
  std::optional<Checkpoint> earlier;
  Checkpoint last;
  int stalls = 0;
  double fraction = 0;
  while (true) {
    std::optional<StopReason> reason;
    const int target = last.iteration + NextInterval(rule, earlier, last);
    if (last.iteration > 0) earlier = last;
    while (last.iteration < target && !(reason = control.Interruption())) {
      ThrowIfCancelled();
      int done = 0;
      const auto step = [&] { done = solver.Step(target - last.iteration); };
      if (!solver.MayAbandonSteps()) {
        control.Hurry(step);
      } else if (!control.Attempt(step)) {
        continue;
      }
      if (done == 0) {
        reason = StopReason::kStalled;
        break;
      }
      last.iteration += done;
      control.AddIterations(done);
    }

    if (!reason && last.iteration >= rule.max_iterations) reason = control.Interruption();
    last.measurement = solver.Measure();
    const bool stalled = earlier && HasStalled(rule, earlier->measurement, last.measurement);
    stalls = stalled ? stalls + 1 : 0;
    if (last.measurement.RelativeGap() <= rule.gap_tolerance) {
      reason = StopReason::kConverged;
    } else if (!reason && rule.patience > 0 && stalls >= rule.patience) {
      reason = StopReason::kStalled;
    } else if (!reason && last.iteration >= rule.max_iterations) {
      reason = StopReason::kIterationLimit;
    }

    fraction = reason ? 1 : std::max(fraction, EstimateFraction(rule, last));
    stage.Report(fraction, last.measurement, preview);
    if (reason) return {last.measurement, *reason};
  }
}

}  // namespace gibbs

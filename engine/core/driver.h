#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "engine/core/planes.h"

namespace gibbs {

struct Measurement {
  double data_energy = 0;
  double prior_energy = 0;
  // No solution has a lower energy.
  std::optional<double> lower_bound;
  // The part of the energy that every solution pays. Relative tolerances leave it out, so adding
  // a constant to the costs changes nothing.
  double constant = 0;

  double energy() const { return data_energy + prior_energy; }
  // Of an independent part of the problem.
  void AddEnergy(const Measurement& part) {
    data_energy += part.data_energy;
    prior_energy += part.prior_energy;
  }
  // And its bound; there is none unless both have one.
  void AddWithBound(const Measurement& part) {
    AddEnergy(part);
    lower_bound = lower_bound && part.lower_bound ? std::optional(*lower_bound + *part.lower_bound)
                                                  : std::nullopt;
  }

  // (energy - bound) / (energy - constant); infinite without a bound or a finite energy.
  double RelativeGap() const;
};

// An iterative method. It only steps and measures: Drive() decides when, and when to stop.
class Solver {
 public:
  virtual ~Solver() = default;

  // Runs between 1 and `most` iterations and returns how many, or 0 at a fixed point.
  virtual int Step(int most) = 0;
  // Measures the best solution so far, which is the one that the solver then returns.
  virtual Measurement Measure() = 0;
  // Measures the point that the first step starts from. It is called only while someone watches, so
  // it must not change what the solver goes on to do.
  virtual Measurement MeasureStart() { return Measure(); }
  // A thumbnail of the solution last measured.
  virtual Image Preview() const = 0;
  // Whether a step may be unwound from any of its checks, and still leave a solution to measure.
  virtual bool MayAbandonSteps() const { return false; }
};

// In the order of the API's StopReason.
enum class StopReason { kConverged = 1, kStalled, kIterationLimit, kTimeBudget, kFinishRequested };

// Every rule counts iterations, not seconds, so a run repeats exactly.
struct StopRule {
  int max_iterations = 1000;
  // Stop at this relative gap or less.
  double gap_tolerance = 0;
  // Iterations between measurements; as the run grows long they become rarer.
  int measure_interval = 1;
  // The gap falls as a power of the iteration count: measure where it should meet the tolerance.
  bool extrapolate_gap = false;
  // Stop when `patience` measurements in a row have moved energy and bound by less than this share
  // of the energy. No patience: never.
  double stall_tolerance = 0;
  int patience = 0;
};

struct Progress {
  std::string_view stage;
  double fraction = 0;  // Of this stage, estimated; never decreases.
  int iteration = 0;    // Counted through all stages.
  double seconds = 0;
  Measurement measurement;
  int stage_index = 0;      // Counts the stages from 1; several may have one name.
  double job_fraction = 0;  // Of the whole job, estimated; never decreases.
};

// The link between a running job and whoever started it.
class RunControl {
 public:
  using Observer = std::function<void(const Progress&, absl::FunctionRef<Image()> preview)>;

  struct Options {
    std::optional<double> time_budget_seconds;
    // Set from any thread to end the job with the best result so far.
    const std::atomic<bool>* finish_now = nullptr;
    Observer observer;
    // Told how much of the job is done, also where there is no energy to report. It must not throw.
    std::function<void(double job_fraction)> on_advance;
  };

  RunControl() = default;
  explicit RunControl(Options options) : options_(std::move(options)) {}

  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }
  int iterations() const { return iterations_; }
  void AddIterations(int count) { iterations_ += count; }

  // For a part of the job whose progress is not shown. It ends when the job does. If the job is
  // observed, `own` sees the part's progress instead.
  RunControl Quiet(Observer own = nullptr) const {
    RunControl quiet(
        {options_.time_budget_seconds, options_.finish_now, observed() ? std::move(own) : nullptr});
    quiet.start_ = start_;
    return quiet;
  }

  // Why the job should wrap up now, if it should.
  std::optional<StopReason> Interruption() const;
  // Runs `work` and returns true; or returns false as soon as there is an interruption, after
  // unwinding the work from its next check.
  bool Attempt(absl::FunctionRef<void()> work) const;
  // Runs it to its end, and lets it ask IsInterrupted().
  void Hurry(absl::FunctionRef<void()> work) const;
  // Whether anyone sees the progress. If not, work that only serves a report can be left out.
  bool observed() const { return options_.observer != nullptr; }

 private:
  friend class JobShare;
  friend class Stage;

  bool MayBeInterrupted() const {
    return options_.finish_now != nullptr || options_.time_budget_seconds;
  }

  Options options_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  int iterations_ = 0;
  int stages_ = 0;
  // Fractions of the whole job: what is done, and where the innermost share ends.
  double done_ = 0;
  double share_end_ = 1;
};

// While it lives, stages fill only this share of what is left of the job, or of the share around
// it. So the i-th of n equal parts, counted from 0, takes 1 / (n - i), and the last needs none.
class JobShare {
 public:
  JobShare(RunControl& control, double share);
  ~JobShare();
  JobShare(const JobShare&) = delete;
  JobShare& operator=(const JobShare&) = delete;

 private:
  RunControl& control_;
  double outer_end_;
};

// The descent of one energy, summed over all channels and tiles. A stage reports its starting point
// at fraction 0 and its end at fraction 1, and ends no higher than it began. It fills what is left
// of the current JobShare.
class Stage {
 public:
  Stage(RunControl& control, std::string_view name)
      : control_(control), name_(name), index_(++control.stages_), begin_(control.done_) {}

  void Report(double fraction, const Measurement& measurement, absl::FunctionRef<Image()> preview);

 private:
  RunControl& control_;
  std::string name_;
  int index_;
  double begin_;
};

struct SolveSummary {
  Measurement measurement;
  StopReason stop_reason = StopReason::kConverged;
};

// The one iteration loop, as one Stage. It measures at least once, so the solver always holds a
// solution after.
SolveSummary Drive(Solver& solver, const StopRule& rule, std::string_view name,
                   RunControl& control);

// How much time a job trades for quality where its options leave the choice open.
enum class Effort { kFast, kDefault, kBest };

template <class T>
T ByEffort(Effort effort, T fast, T standard, T best) {
  if (effort == Effort::kFast) return fast;
  return effort == Effort::kBest ? best : standard;
}

}  // namespace gibbs

#include "server/rpc/progress_pulse.h"

#include <algorithm>

namespace gibbs::server {

void ProgressPulse::Start(absl::Time now) {
  const std::scoped_lock lock(mutex_);
  last_sent_ = now;
  solve_start_.reset();
  last_.Clear();
  last_.set_stage("preparing");
}

void ProgressPulse::Stop() {
  const std::scoped_lock lock(mutex_);
  last_sent_.reset();
}

void ProgressPulse::Report(const v1::Progress& progress, absl::Time now) {
  const std::scoped_lock lock(mutex_);
  Send(progress, now);
}

void ProgressPulse::Advance(double job_fraction, absl::Time now) {
  const std::scoped_lock lock(mutex_);
  solve_start_ = solve_start_.value_or(now);
  last_.set_job_fraction(std::max(last_.job_fraction(), job_fraction));
}

void ProgressPulse::Tick(absl::Time now) {
  constexpr absl::Duration kMostSilence = absl::Milliseconds(500);
  const std::scoped_lock lock(mutex_);
  if (!last_sent_ || now - *last_sent_ < kMostSilence) return;
  v1::Progress again = last_;
  again.set_repeat(true);
  // The clock stops with the solve, while the results are encoded.
  if (solve_start_ && last_.job_fraction() < 1)
    again.set_seconds(absl::ToDoubleSeconds(now - *solve_start_));
  Send(std::move(again), now);
}

void ProgressPulse::Send(v1::Progress progress, absl::Time now) {
  progress.set_seconds(std::max(progress.seconds(), last_.seconds()));
  last_ = std::move(progress);
  last_sent_ = now;
  send_(last_);
}

}  // namespace gibbs::server

#pragma once

#include <absl/time/time.h>

#include <functional>
#include <mutex>
#include <optional>

#include "gibbs/v1/job.pb.h"

namespace gibbs::server {

// Passes a job's progress on, and repeats it while the job has nothing new to say. Any thread may
// call it. Neither `seconds` nor `job_fraction` ever falls in what it sends.
class ProgressPulse {
 public:
  explicit ProgressPulse(std::function<void(const v1::Progress&)> send) : send_(std::move(send)) {}

  void Start(absl::Time now);
  void Stop();

  void Report(const v1::Progress& progress, absl::Time now);
  // The first call starts the solve's clock.
  void Advance(double job_fraction, absl::Time now);
  void Tick(absl::Time now);

 private:
  void Send(v1::Progress progress, absl::Time now);

  const std::function<void(const v1::Progress&)> send_;
  std::mutex mutex_;
  std::optional<absl::Time> last_sent_;  // While the job runs.
  std::optional<absl::Time> solve_start_;
  v1::Progress last_;
};

}  // namespace gibbs::server

#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

#include "engine/core/block_pool.h"
#include "server/jobs/common/job.h"
#include "server/rpc/outbox.h"
#include "server/rpc/progress_pulse.h"
#include "server/rpc/upload.h"
#include "server/scheduling/errands.h"
#include "server/scheduling/scheduler.h"
#include "server/scheduling/telemetry.h"

namespace gibbs::server {

// What all jobs of a server share.
struct Backend {
  Backend(const Limits& server_limits, LogSink log)
      : limits(server_limits),
        telemetry(limits, std::move(log)),
        scheduler(limits, absl::Now,
                  [this](const Scheduler::Load& load) { telemetry.RecordLoad(load); }) {}

  const Limits limits;
  BlockPool blocks;
  Telemetry telemetry;
  Scheduler scheduler;
  Errands planners;
};

// One job from its first message to its last, whichever RPC carries it:
// admission -> upload -> plan -> queue -> decode -> solve -> encode.
class Session : public std::enable_shared_from_this<Session> {
 public:
  // Called from other threads. Neither may block.
  struct Listener {
    std::function<void(v1::RunResponse)> on_event;  // May be empty.
    std::function<void(absl::StatusOr<JobResult>)> on_end;
  };

  // `origin` says who calls.
  Session(Backend& backend, JobRecord origin, Listener listener);
  // Logs the job, after its client has the answer. Without Record(), its status is what Cancel()
  // was told.
  ~Session();

  // One thread at a time calls these two. After an error the call must end.
  absl::Status Receive(v1::RunRequest request);
  absl::Status EndOfRequests();

  // Stops the work, wherever it is.
  void Cancel(const absl::Status& reason);
  // Cancels the job unless it has started, and returns whether it did.
  bool Recall();

  bool uploaded() const { return uploaded_; }

  // Empty until the job has arrived.
  std::string request_id();
  // Zero unless the job is running.
  absl::Duration RunningFor(absl::Time now);

  // Keeps the progress of a running job coming.
  void Tick(absl::Time now) { pulse_.Tick(now); }

  // Counts the job, once.
  void Record(const absl::Status& status);

 private:
  absl::Status Begin(v1::Job job);
  absl::Status SubmitIfComplete();
  absl::Status Plan();
  // The mutex is held.
  absl::Status Submit();
  void Run(absl::Duration waited, bool crowded);
  absl::StatusOr<JobResult> Execute(bool crowded);
  RunControl::Observer MakeObserver();
  void Notify(v1::RunResponse event) const;

  Backend& backend_;
  const Listener listener_;
  ProgressPulse pulse_;
  std::atomic<bool> cancelled_ = false;
  std::atomic<bool> finish_now_ = false;
  std::atomic<bool> uploaded_ = false;

  std::mutex mutex_;  // Guards the ticket's creation, and the record.
  std::unique_ptr<Scheduler::Ticket> ticket_;
  JobRecord record_;
  bool recorded_ = false;
  std::optional<absl::Time> running_since_;

  // The receiving thread's until the job is whole, then the planner's, and then the runner's.
  std::unique_ptr<v1::Job> job_;
  std::optional<Upload> upload_;
  jobs::JobPlan plan_;
  jobs::OutputSet outputs_;
  jobs::WorkingMemory memory_;
  double fixed_bytes_ = 0;  // The rest of the memory estimate.
};

}  // namespace gibbs::server

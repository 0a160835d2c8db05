#pragma once

#include <absl/time/clock.h>
#include <absl/time/time.h>

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "engine/core/status.h"
#include "server/limits.h"

namespace gibbs {

// Decides when each job runs. Jobs start in order of arrival, where each level of priority counts
// as having arrived `kHeadStart` sooner; so a waiting job is overtaken for a bounded time only. The
// first in line starts when a runner is free and its memory fits, and none passes it meanwhile.
class Scheduler {
 public:
  static constexpr absl::Duration kHeadStart = absl::Seconds(30);

  struct Load {
    int waiting = 0;  // Uploading or queued.
    int64_t waiting_bytes = 0;
    int running = 0;
    int64_t reserved_bytes = 0;
  };

  struct Task {
    int priority = 0;
    double memory_bytes = 0;
    // Told the place in the queue, from 1, when it changes. It must not call the scheduler.
    std::function<void(int position)> on_queued;
    // Runs on one of the scheduler's threads, and must not throw.
    std::function<void(absl::Duration waited)> run;
  };

  // A job's claim on the scheduler: first a place in the queue, then its memory. It must outlive
  // its task, and gives everything back when it is destroyed.
  class Ticket {
   public:
    explicit Ticket(Scheduler& scheduler, int64_t input_bytes)
        : scheduler_(scheduler), input_bytes_(input_bytes) {}
    ~Ticket();
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;

    // A running task may submit another, which gives back its memory and keeps its old turn.
    absl::Status Submit(Task task);
    // Drops the task unless it has started; returns whether it did.
    bool Withdraw();
    // After the solve, only the outputs remain to be held until they are sent.
    void KeepOnly(int64_t bytes);

   private:
    friend Scheduler;
    Scheduler& scheduler_;
    int64_t input_bytes_;
    bool waiting_ = true;
    std::optional<absl::Time> turn_;
    int64_t reserved_bytes_ = 0;
  };

  // `on_load` is told every change, and must not call the scheduler.
  Scheduler(const Limits& limits, std::function<absl::Time()> clock,
            std::function<void(const Load&)> on_load);
  // Waits for the tasks that have started.
  ~Scheduler();

  // Claims a place in the queue for a job with so many bytes of input, before they arrive.
  absl::StatusOr<std::unique_ptr<Ticket>> Enter(int64_t input_bytes);

 private:
  struct Entry {
    Ticket* ticket;
    Task task;
    absl::Time submitted;
    int position = 0;
  };

  void StopWaiting(Ticket& ticket);
  // Starts what can start and tells the rest their places. The mutex is held.
  void Dispatch();
  void RunTasks();

  const Limits limits_;
  const std::function<absl::Time()> clock_;
  const std::function<void(const Load&)> on_load_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::multimap<absl::Time, Entry> queue_;
  std::deque<Entry> starting_;
  Load load_;
  bool stopping_ = false;
  std::vector<std::jthread> runners_;
};

}  // namespace gibbs

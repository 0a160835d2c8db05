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
#include <string>
#include <thread>
#include <vector>

#include "engine/core/status.h"
#include "server/scheduling/limits.h"

namespace gibbs::server {

// Decides when each job runs. Jobs start in order of arrival, where each level of priority counts
// as having arrived `kHeadStart` sooner; so a waiting job is overtaken for a bounded time only. The
// first in line starts when a runner is free and its memory fits, and none passes it meanwhile.
//
// The exception is one express runner, for small urgent jobs that would otherwise wait. The other
// runners may work at a lower priority of the operating system, so that it gets a core at once.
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
    bool urgent = false;
    // Told the place in the queue, from 1, when it changes. It must not call the scheduler.
    std::function<void(int position)> on_queued;
    // Runs on one of the scheduler's threads, and must not throw. With `crowded` it is small and
    // the cores are taken, so it had better use only that thread.
    std::function<void(absl::Duration waited, bool crowded)> run;
  };

  // A job's claim on the scheduler: first a place in the queue, then its memory. It must outlive
  // its task, and gives everything back when it is destroyed.
  class Ticket {
   public:
    Ticket(Scheduler& scheduler, std::string caller, int64_t input_bytes)
        : scheduler_(scheduler), caller_(std::move(caller)), input_bytes_(input_bytes) {}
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
    std::string caller_;
    int64_t input_bytes_;
    bool waiting_ = false;
    std::optional<absl::Time> turn_;
    int64_t reserved_bytes_ = 0;
  };

  // `on_load` is told every change, and must not call the scheduler.
  Scheduler(const Limits& limits, std::function<absl::Time()> clock,
            std::function<void(const Load&)> on_load);
  // Waits for the tasks that have started.
  ~Scheduler();

  // Claims a place in the queue for a job with so many bytes of input, before they arrive.
  absl::StatusOr<std::unique_ptr<Ticket>> Enter(const std::string& caller, int64_t input_bytes);

  // Queued tasks stay queued from now on.
  void StopStarting();

 private:
  struct Entry {
    Ticket* ticket;
    Task task;
    absl::Time submitted;
    int position = 0;
    bool crowded = false;
  };

  struct Lane {
    int runners = 0;
    int running = 0;
    std::deque<Entry> starting;
    std::condition_variable wake;
  };

  struct Waiting {
    int jobs = 0;
    int64_t bytes = 0;
  };

  void SetWaiting(Ticket& ticket, bool waiting);
  bool IsSmall(const Task& task) const {
    return task.memory_bytes < static_cast<double>(limits_.express_bytes);
  }
  // Whether the entry could start.
  bool Start(std::multimap<absl::Time, Entry>::iterator entry, Lane& lane);
  // Starts what can start and tells the rest their places. The mutex is held.
  void Dispatch();
  void RunTasks(Lane& lane);

  const Limits limits_;
  const std::function<absl::Time()> clock_;
  const std::function<void(const Load&)> on_load_;
  std::mutex mutex_;

  std::multimap<absl::Time, Entry> queue_;
  Lane ordinary_;
  Lane express_;
  std::map<std::string, Waiting> waiting_by_caller_;
  Load load_;
  bool starting_ = true;
  bool stopping_ = false;
  std::vector<std::jthread> runners_;
};

}  // namespace gibbs::server

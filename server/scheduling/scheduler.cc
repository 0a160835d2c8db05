#include "server/scheduling/scheduler.h"

#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace gibbs::server {

Scheduler::Scheduler(const Limits& limits, std::function<absl::Time()> clock,
                     std::function<void(const Load&)> on_load)
    : limits_(limits), clock_(std::move(clock)), on_load_(std::move(on_load)) {
  ordinary_.runners = limits.max_running_jobs;
  express_.runners = limits.express_bytes > 0 ? 1 : 0;
  for (int i = 0; i < ordinary_.runners; ++i) {
    runners_.emplace_back([this] {
      // On Linux this is the thread's own, and the pool's workers inherit it.
      setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + limits_.niceness);
      RunTasks(ordinary_);
    });
  }
  if (express_.runners > 0) runners_.emplace_back([this] { RunTasks(express_); });
}

Scheduler::~Scheduler() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  ordinary_.wake.notify_all();
  express_.wake.notify_all();
}

absl::StatusOr<std::unique_ptr<Scheduler::Ticket>> Scheduler::Enter(const std::string& caller,
                                                                    int64_t input_bytes) {
  const std::scoped_lock lock(mutex_);
  if (load_.waiting >= limits_.max_queued_jobs)
    return Overloaded("the queue is full: max_queued_jobs is ", limits_.max_queued_jobs);
  if (input_bytes > limits_.max_queued_bytes - load_.waiting_bytes) {
    const absl::Status full =
        Overloaded("the queue has no room for ", input_bytes,
                   " bytes of input: max_queued_bytes is ", limits_.max_queued_bytes);
    return input_bytes > limits_.max_queued_bytes ? Exhausted(full.message()) : full;
  }
  const auto found = waiting_by_caller_.find(caller);
  const Waiting own = found != waiting_by_caller_.end() ? found->second : Waiting();
  const int64_t most = limits_.max_queued_bytes;
  // A caller's only job may be larger than its share, if that leaves some room for others.
  const bool excused =
      own.jobs == 0 && (load_.waiting == 0 || load_.waiting_bytes + input_bytes <= most - most / 8);
  if (own.jobs >= limits_.ShareOf(limits_.max_queued_jobs, load_.waiting - own.jobs) ||
      (!excused &&
       own.bytes + input_bytes > limits_.ShareOf(most, load_.waiting_bytes - own.bytes))) {
    return Overloaded("this caller has its share of the queue: caller_share is ",
                      limits_.caller_share);
  }
  auto ticket = std::make_unique<Ticket>(*this, caller, input_bytes);
  SetWaiting(*ticket, true);
  on_load_(load_);
  return ticket;
}

void Scheduler::StopStarting() {
  const std::scoped_lock lock(mutex_);
  starting_ = false;
}

void Scheduler::SetWaiting(Ticket& ticket, bool waiting) {
  if (std::exchange(ticket.waiting_, waiting) == waiting) return;
  const int change = waiting ? 1 : -1;
  load_.waiting += change;
  load_.waiting_bytes += change * ticket.input_bytes_;
  Waiting& own = waiting_by_caller_[ticket.caller_];
  own = {own.jobs + change, own.bytes + change * ticket.input_bytes_};
  if (own.jobs == 0) waiting_by_caller_.erase(ticket.caller_);
}

bool Scheduler::Start(std::multimap<absl::Time, Entry>::iterator entry, Lane& lane) {
  if (!starting_ || entry == queue_.end() || lane.running == lane.runners) return false;
  const auto bytes = static_cast<int64_t>(entry->second.task.memory_bytes);
  if (load_.reserved_bytes + bytes > limits_.memory_budget_bytes) return false;
  SetWaiting(*entry->second.ticket, false);
  entry->second.ticket->reserved_bytes_ = bytes;
  load_.reserved_bytes += bytes;
  ++load_.running;
  ++lane.running;
  entry->second.crowded = IsSmall(entry->second.task) && (&lane == &express_ || queue_.size() > 1);
  lane.starting.push_back(std::move(entry->second));
  queue_.erase(entry);
  lane.wake.notify_one();
  return true;
}

void Scheduler::Dispatch() {
  const auto is_express = [this](const auto& item) {
    return item.second.task.urgent && IsSmall(item.second.task);
  };
  // On an idle server, an ordinary runner has all the threads to offer.
  if (ordinary_.running > 0) Start(std::ranges::find_if(queue_, is_express), express_);
  while (Start(queue_.begin(), ordinary_)) {
  }
  int position = 0;
  for (auto& [turn, entry] : queue_) {
    ++position;
    if (std::exchange(entry.position, position) != position) entry.task.on_queued(position);
  }
  on_load_(load_);
}

void Scheduler::RunTasks(Lane& lane) {
  std::unique_lock lock(mutex_);
  while (true) {
    lane.wake.wait(lock, [&] { return stopping_ || !lane.starting.empty(); });
    if (lane.starting.empty()) return;
    {
      // The task may own its ticket, so it is destroyed without the lock too.
      const Entry entry = std::move(lane.starting.front());
      lane.starting.pop_front();
      lock.unlock();
      entry.task.run(clock_() - entry.submitted, entry.crowded);
    }
    lock.lock();
    --load_.running;
    --lane.running;
    Dispatch();
  }
}

Scheduler::Ticket::~Ticket() {
  const std::scoped_lock lock(scheduler_.mutex_);
  scheduler_.SetWaiting(*this, false);
  scheduler_.load_.reserved_bytes -= reserved_bytes_;
  scheduler_.Dispatch();
}

absl::Status Scheduler::Ticket::Submit(Task task) {
  const int64_t budget = scheduler_.limits_.memory_budget_bytes;
  if (!(task.memory_bytes <= static_cast<double>(budget))) {
    return Exhausted("the job may need ", std::ceil(task.memory_bytes / kMebibyte),
                     " MiB, but memory_budget_bytes is ", budget, " (", budget / kMebibyte,
                     " MiB)");
  }
  const std::scoped_lock lock(scheduler_.mutex_);
  const absl::Time now = scheduler_.clock_();
  if (!turn_) turn_ = now - task.priority * kHeadStart;
  scheduler_.SetWaiting(*this, true);
  scheduler_.load_.reserved_bytes -= std::exchange(reserved_bytes_, 0);
  scheduler_.queue_.emplace(*turn_, Entry{this, std::move(task), now});
  scheduler_.Dispatch();
  return absl::OkStatus();
}

bool Scheduler::Ticket::Withdraw() {
  decltype(queue_)::node_type dropped;  // Destroyed after the lock is released.
  const std::scoped_lock lock(scheduler_.mutex_);
  const auto found = std::ranges::find(scheduler_.queue_, this,
                                       [](const auto& item) { return item.second.ticket; });
  if (found == scheduler_.queue_.end()) return false;
  dropped = scheduler_.queue_.extract(found);
  scheduler_.SetWaiting(*this, false);
  scheduler_.Dispatch();
  return true;
}

void Scheduler::Ticket::KeepOnly(int64_t bytes) {
  const std::scoped_lock lock(scheduler_.mutex_);
  const int64_t freed = std::max<int64_t>(0, reserved_bytes_ - bytes);
  reserved_bytes_ -= freed;
  scheduler_.load_.reserved_bytes -= freed;
  scheduler_.Dispatch();
}

}  // namespace gibbs::server

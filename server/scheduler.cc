#include "server/scheduler.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gibbs {

Scheduler::Scheduler(const Limits& limits, std::function<absl::Time()> clock,
                     std::function<void(const Load&)> on_load)
    : limits_(limits), clock_(std::move(clock)), on_load_(std::move(on_load)) {
  for (int i = 0; i < limits.max_running_jobs; ++i) runners_.emplace_back([this] { RunTasks(); });
}

Scheduler::~Scheduler() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
}

absl::StatusOr<std::unique_ptr<Scheduler::Ticket>> Scheduler::Enter(int64_t input_bytes) {
  const std::scoped_lock lock(mutex_);
  if (load_.waiting >= limits_.max_queued_jobs) {
    return Exhausted("the queue is full: max_queued_jobs is ", limits_.max_queued_jobs);
  }
  if (input_bytes > limits_.max_queued_bytes - load_.waiting_bytes) {
    return Exhausted("the queue has no room for ", input_bytes,
                     " bytes of input: max_queued_bytes is ", limits_.max_queued_bytes);
  }
  ++load_.waiting;
  load_.waiting_bytes += input_bytes;
  on_load_(load_);
  return std::make_unique<Ticket>(*this, input_bytes);
}

void Scheduler::StopWaiting(Ticket& ticket) {
  if (!std::exchange(ticket.waiting_, false)) return;
  --load_.waiting;
  load_.waiting_bytes -= ticket.input_bytes_;
}

void Scheduler::Dispatch() {
  while (!queue_.empty() && load_.running < limits_.max_running_jobs) {
    Entry& first = queue_.begin()->second;
    const auto bytes = static_cast<int64_t>(first.task.memory_bytes);
    if (load_.reserved_bytes + bytes > limits_.memory_budget_bytes) break;
    StopWaiting(*first.ticket);
    first.ticket->reserved_bytes_ = bytes;
    load_.reserved_bytes += bytes;
    ++load_.running;
    starting_.push_back(std::move(first));
    queue_.erase(queue_.begin());
    wake_.notify_one();
  }
  int position = 0;
  for (auto& [turn, entry] : queue_) {
    ++position;
    if (std::exchange(entry.position, position) != position) entry.task.on_queued(position);
  }
  on_load_(load_);
}

void Scheduler::RunTasks() {
  std::unique_lock lock(mutex_);
  while (true) {
    wake_.wait(lock, [this] { return stopping_ || !starting_.empty(); });
    if (starting_.empty()) return;
    {
      // The task may own its ticket, so it is destroyed without the lock too.
      const Entry entry = std::move(starting_.front());
      starting_.pop_front();
      lock.unlock();
      entry.task.run(clock_() - entry.submitted);
    }
    lock.lock();
    --load_.running;
    Dispatch();
  }
}

Scheduler::Ticket::~Ticket() {
  const std::scoped_lock lock(scheduler_.mutex_);
  scheduler_.StopWaiting(*this);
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
  if (!std::exchange(waiting_, true)) {
    ++scheduler_.load_.waiting;
    scheduler_.load_.waiting_bytes += input_bytes_;
    scheduler_.load_.reserved_bytes -= std::exchange(reserved_bytes_, 0);
  }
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
  scheduler_.StopWaiting(*this);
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

}  // namespace gibbs

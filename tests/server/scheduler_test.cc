#include "server/scheduling/scheduler.h"

#include <gmock/gmock.h>

#include <list>

namespace gibbs::server {
namespace {

using testing::HasSubstr;

// A job that runs until it is let go.
// ThreadSanitizer cannot see into Abseil's compiled Notification.
struct Signal {
  void Notify() {
    raised = true;
    raised.notify_all();
  }
  void Wait() const { raised.wait(false); }

  std::atomic<bool> raised = false;
};

struct Job {
  void Finish() {
    started.Wait();
    let_go.Notify();
    ended.Wait();
    ticket.reset();
  }

  std::unique_ptr<Scheduler::Ticket> ticket;
  Signal started;
  Signal let_go;
  Signal ended;
  std::atomic<int> position = 0;
  absl::Duration waited;
  bool crowded = false;
};

constexpr int kUrgent = 9;

class SchedulerTest : public testing::Test {
 protected:
  void Start(int runners, double caller_share = 1) {
    const Limits limits{.max_queued_jobs = 3,
                        .max_queued_bytes = 50,
                        .caller_share = caller_share,
                        .max_running_jobs = runners,
                        .memory_budget_bytes = 100,
                        .express_bytes = 10};
    scheduler_.emplace(
        limits, [this] { return absl::FromUnixSeconds(seconds_); },
        [this](const Scheduler::Load& load) {
          waiting_ = load.waiting;
          reserved_ = load.reserved_bytes;
        });
  }

  Job& Submit(int priority, double memory = 1) {
    Job& job = jobs_.emplace_back();
    job.ticket = scheduler_->Enter("", 1).value();
    EXPECT_TRUE(job.ticket->Submit(TaskOf(job, priority, memory)).ok());
    return job;
  }

  static Scheduler::Task TaskOf(Job& job, int priority, double memory) {
    return {priority, memory, priority == kUrgent,
            [&job](int position) { job.position = position; },
            [&job](absl::Duration waited, bool crowded) {
              job.waited = waited;
              job.crowded = crowded;
              job.started.Notify();
              job.let_go.Wait();
              job.ended.Notify();
            }};
  }

  std::atomic<int64_t> seconds_ = 0;
  std::atomic<int> waiting_ = 0;
  std::atomic<int64_t> reserved_ = 0;
  std::list<Job> jobs_;
  std::optional<Scheduler> scheduler_;
};

TEST_F(SchedulerTest, HigherPriorityGoesFirst) {
  Start(1);
  Job& running = Submit(0);
  Job& low = Submit(1);
  Job& first_high = Submit(3);
  Job& second_high = Submit(3);
  EXPECT_EQ(running.position, 0);
  EXPECT_EQ(first_high.position, 1);
  EXPECT_EQ(second_high.position, 2);
  EXPECT_EQ(low.position, 3);
  for (Job* job : {&running, &first_high, &second_high, &low}) job->Finish();
  EXPECT_EQ(waiting_, 0);
  EXPECT_EQ(reserved_, 0);
}

TEST_F(SchedulerTest, AJobThatHasWaitedIsNoLongerOvertaken) {
  Start(1);
  Job& running = Submit(0);
  Job& low = Submit(1);
  seconds_ = 59;
  Job& in_time = Submit(3);
  seconds_ = 61;
  Job& too_late = Submit(3);
  EXPECT_EQ(low.position, 2);
  for (Job* job : {&running, &in_time, &low, &too_late}) job->Finish();
  EXPECT_EQ(low.waited, absl::Seconds(61));
}

TEST_F(SchedulerTest, AJobWaitsForMemoryAndIsNotPassed) {
  Start(3);
  Job& running = Submit(1, 60);
  Job& large = Submit(1, 60);
  Job& small = Submit(1, 10);
  EXPECT_EQ(waiting_, 2);
  running.ticket->KeepOnly(35);
  EXPECT_EQ(reserved_, 95);
  EXPECT_EQ(small.position, 1);
  for (Job* job : {&running, &large, &small}) job->Finish();
}

TEST_F(SchedulerTest, ARunningJobMayQueueAgainForMoreMemory) {
  Start(3);
  Job& other = Submit(1, 50);
  Job& modest = Submit(1, 10);
  Job& grown = jobs_.emplace_back();
  EXPECT_TRUE(modest.ticket->Submit(TaskOf(grown, 1, 80)).ok());
  EXPECT_EQ(reserved_, 50);
  other.Finish();
  EXPECT_EQ(reserved_, 80);
  grown.Finish();
  modest.Finish();
  EXPECT_EQ(reserved_, 0);
}

TEST_F(SchedulerTest, AWithdrawnJobNeverRuns) {
  Start(1);
  Job& running = Submit(1);
  Job& dropped = Submit(1);
  Job& last = Submit(1);
  EXPECT_FALSE(running.ticket->Withdraw());
  EXPECT_TRUE(dropped.ticket->Withdraw());
  EXPECT_EQ(last.position, 1);
  running.Finish();
  last.Finish();
  EXPECT_FALSE(dropped.started.raised);
  dropped.ticket.reset();
}

TEST_F(SchedulerTest, OnlyASmallUrgentJobTakesTheExpressRunner) {
  Start(1);
  Job& running = Submit(0);
  Job& large = Submit(kUrgent, 20);
  Job& small = Submit(kUrgent, 5);
  small.started.Wait();
  EXPECT_TRUE(small.crowded);
  EXPECT_EQ(large.position, 1);
  for (Job* job : {&small, &running, &large}) job->let_go.Notify();
  large.ended.Wait();
  EXPECT_FALSE(large.crowded);
}

TEST_F(SchedulerTest, OneCallerCannotFillTheQueue) {
  Start(1, 0.5);
  const auto first = scheduler_->Enter("greedy", 20);
  const absl::Status bytes = scheduler_->Enter("greedy", 10).status();
  const auto second = scheduler_->Enter("greedy", 0);
  for (const absl::Status& refusal : {bytes, scheduler_->Enter("greedy", 0).status()}) {
    EXPECT_THAT(refusal.ToString(), HasSubstr("its share of the queue"));
    EXPECT_TRUE(refusal.GetPayload(kRetryPayload).has_value());
  }
  // Nor can two fill it between them.
  EXPECT_THAT(scheduler_->Enter("other", 30).status().ToString(), HasSubstr("its share"));
  EXPECT_TRUE(scheduler_->Enter("other", 20).ok());
  EXPECT_FALSE(scheduler_->Enter("other", 51).status().GetPayload(kRetryPayload).has_value());
}

TEST_F(SchedulerTest, RefusalsNameTheLimit) {
  Start(1);
  const auto first = scheduler_->Enter("", 40);
  EXPECT_THAT(scheduler_->Enter("", 11).status().ToString(), HasSubstr("max_queued_bytes is 50"));
  const auto second = scheduler_->Enter("", 0);
  const auto third = scheduler_->Enter("", 10);
  EXPECT_THAT(scheduler_->Enter("", 0).status().ToString(),
              HasSubstr("RESOURCE_EXHAUSTED: the queue is full: max_queued_jobs is 3"));
  EXPECT_THAT((*first)->Submit({.memory_bytes = 101}).ToString(),
              HasSubstr("memory_budget_bytes is 100"));
}

}  // namespace
}  // namespace gibbs::server

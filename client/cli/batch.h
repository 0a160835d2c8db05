#pragma once

#include <absl/time/clock.h>

#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/batch_plan.h"
#include "client/cli/journal.h"
#include "client/cli/progress_display.h"
#include "client/client.h"

namespace gibbs::cli {

// Many jobs with the same options, several at a time. A job that fails stops no other.
class Batch {
 public:
  Batch(const Invocation& invocation, std::vector<BatchItem> items, int parallel);

  // Prints what came of it. It is an error unless every job is finished.
  absl::Status Run(const Client& client);

  // From any thread. Jobs in flight are dropped.
  void Stop(const absl::Status& reason);

 private:
  enum class Outcome { kDone, kSkipped };

  void Work(const Client& client, Interrupter& interrupter);
  absl::StatusOr<Outcome> Perform(const BatchItem& item, const Client& client,
                                  Interrupter& interrupter);
  void Record(size_t index, const absl::StatusOr<Outcome>& outcome);
  absl::Status Verdict() const;
  void PrintSummary(const absl::Status& status) const;

  const Invocation& invocation_;
  const std::vector<BatchItem> items_;
  Journal journal_;
  std::deque<Interrupter> interrupters_;  // One for each worker.
  std::atomic<size_t> next_ = 0;
  std::atomic<int64_t> clipped_ = 0;

  std::mutex mutex_;  // Guards the rest.
  std::optional<StatusLine> line_;
  std::map<size_t, std::string> failures_;
  size_t done_ = 0;
  size_t skipped_ = 0;
  absl::Status stopped_;
  const absl::Time start_ = absl::Now();
};

}  // namespace gibbs::cli

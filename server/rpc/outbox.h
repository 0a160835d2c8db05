#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "gibbs/v1/service.pb.h"

namespace gibbs::server {

struct JobResult {
  std::vector<v1::Output> outputs;
  v1::Summary summary;
};

// The responses that a client has yet to read. It never blocks or grows without bound: a new queue
// position or preview replaces the last, and a backlog of progress loses every second entry.
class Outbox {
 public:
  static constexpr size_t kMaxEvents = 256;

  void Push(v1::RunResponse event);
  // Follows the events with the outputs, in pieces, and the summary.
  void Close(JobResult result) { result_ = std::move(result); }

  std::optional<v1::RunResponse> Pop();

 private:
  v1::Output NextPiece();

  std::deque<v1::RunResponse> events_;
  std::optional<JobResult> result_;
  size_t output_ = 0;
  size_t offset_ = 0;
};

}  // namespace gibbs::server

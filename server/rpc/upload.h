#pragma once

#include <map>
#include <string>

#include "engine/core/status.h"
#include "gibbs/v1/job.pb.h"
#include "server/scheduling/limits.h"

namespace gibbs::server {

// Fills in the inputs of a job that arrive in chunks.
class Upload {
 public:
  // Checks the announced sizes. `job` must outlive the upload.
  static absl::StatusOr<Upload> Announce(v1::Job& job, const Limits& limits);

  absl::Status Add(const v1::InputChunk& chunk);

  bool complete() const { return pending_.empty(); }
  // The error for a client that sends no more.
  absl::Status Incomplete() const;
  int64_t total_bytes() const { return total_bytes_; }
  int64_t received_bytes() const { return received_bytes_; }

 private:
  std::map<std::string, v1::Image*> pending_;
  int64_t total_bytes_ = 0;
  int64_t received_bytes_ = 0;
};

}  // namespace gibbs::server

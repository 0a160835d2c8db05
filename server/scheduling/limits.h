#pragma once

#include <absl/strings/cord.h>
#include <absl/time/time.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "engine/core/status.h"

namespace gibbs::server {

inline constexpr int64_t kMebibyte = int64_t{1} << 20;
inline constexpr int kMaxRequestBytes = 16 * kMebibyte;
// What a stock client accepts in one message.
inline constexpr int kMaxResponseBytes = 4 * kMebibyte;
inline constexpr int kMaxThreads = 1024;
// Sizes and indices of one image must fit an int.
inline constexpr int64_t kMostPixelsPossible = 1'000'000'000;

// gibbsd's flags explain each.
struct Limits {
  // Defaults for a process that may use this many threads and bytes.
  static Limits For(int threads, int64_t memory_bytes);
  // For a server that serves one program of the same user, whose jobs may have most of the machine.
  static Limits Private(int threads);
  // Those for this machine, or the control group that the process runs in.
  static int AvailableThreads();
  static int64_t AvailableMemory();

  // What one caller may have of a limit: its share of what the others leave, so that several
  // callers cannot fill it between them. Two let it upload a job while another waits.
  int64_t ShareOf(int64_t limit, int64_t held_by_others) const {
    return std::max<int64_t>(
        2, std::llround(caller_share * static_cast<double>(limit - held_by_others)));
  }

  int threads = 1;
  int64_t max_pixels = 150'000'000;
  int max_frames = 4096;
  int max_labels = 2048;
  int max_jpeg_scans = 100;
  int64_t max_upload_bytes = 0;
  double max_run_seconds = std::numeric_limits<double>::infinity();
  double max_idle_seconds = 60;
  int64_t min_bytes_per_second = 32 << 10;
  int max_streams = 1024;
  int max_queued_jobs = 128;
  int64_t max_queued_bytes = 0;
  double caller_share = 1;
  int max_running_jobs = 0;
  int64_t memory_budget_bytes = 0;
  int64_t express_bytes = 0;
  int niceness = 0;  // Of the runners beside the express one.
  double max_connection_seconds = 30;
};

// A status's payload: the milliseconds after which the same job may succeed.
inline constexpr const char* kRetryPayload = "gibbs/retry-after-ms";

inline absl::Status WithRetryHint(absl::Status status, absl::Duration wait) {
  status.SetPayload(kRetryPayload, absl::Cord(absl::StrCat(absl::ToInt64Milliseconds(wait))));
  return status;
}

// A refusal that is due to other jobs, not to this one.
template <class... Pieces>
absl::Status Overloaded(const Pieces&... pieces) {
  return WithRetryHint(Exhausted(pieces...), absl::Milliseconds(250));
}

}  // namespace gibbs::server

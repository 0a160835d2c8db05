#pragma once

#include <cstdint>

namespace gibbs {

inline constexpr int64_t kMebibyte = int64_t{1} << 20;
inline constexpr int kMaxRequestBytes = 16 * kMebibyte;
// What a stock client accepts in one message.
inline constexpr int kMaxResponseBytes = 4 * kMebibyte;
inline constexpr int kMaxThreads = 1024;
// Sizes and indices of one image must fit an int.
inline constexpr int64_t kMostPixelsPossible = 1'000'000'000;

// The API's ServerLimits explains each.
struct Limits {
  // Defaults for a process that may use this many threads and bytes.
  static Limits For(int threads, int64_t memory_bytes);
  // Those for this machine, or the control group that the process runs in.
  static int AvailableThreads();
  static int64_t AvailableMemory();

  int threads = 1;
  int64_t max_pixels = 100'000'000;
  int64_t max_upload_bytes = 0;
  int max_queued_jobs = 128;
  int64_t max_queued_bytes = 0;
  int max_running_jobs = 0;
  int64_t memory_budget_bytes = 0;
};

}  // namespace gibbs

#include "server/scheduling/limits.h"

#include <oneapi/tbb/info.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "engine/core/buffer.h"

namespace gibbs::server {
namespace {

// The process's control group (version 2) and those above it, each of which may set a limit.
// In a container with version 1, the first holds its controllers.
std::vector<std::filesystem::path> ControlGroups() {
  std::vector<std::filesystem::path> groups = {"/sys/fs/cgroup"};
  std::ifstream memberships("/proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    if (!line.starts_with("0::/")) continue;
    for (const auto& name : std::filesystem::path(line.substr(4)))
      groups.push_back(groups.back() / name);
  }
  return groups;
}

}  // namespace

Limits Limits::For(int threads, int64_t memory_bytes) {
  return {.threads = threads,
          .max_upload_bytes = memory_bytes / 10,
          .max_run_seconds = 3600,
          .max_queued_bytes = memory_bytes / 5,
          .caller_share = 0.5,
          .max_running_jobs = std::max(2, threads),
          .memory_budget_bytes = memory_bytes / 10 * 7,
          .express_bytes = 64 * kMebibyte,
          .niceness = 10};
}

Limits Limits::Private(int threads) {
  const int64_t memory = AvailableMemory();
  return {.threads = threads,
          .max_pixels = kMostPixelsPossible,
          .max_upload_bytes = memory / 2,
          .max_idle_seconds = std::numeric_limits<double>::infinity(),
          .max_queued_jobs = 2 * kMaxThreads,
          .max_queued_bytes = memory / 2,
          .max_running_jobs = threads,
          .memory_budget_bytes = memory,
          .express_bytes = 64 * kMebibyte};
}

int Limits::AvailableThreads() {
  int64_t threads = tbb::info::default_concurrency();
  for (const auto& group : ControlGroups()) {
    int64_t quota = 0;  // An unlimited group says "max", which fails to parse.
    int64_t period = 0;
    if (std::ifstream(group / "cpu.max") >> quota >> period ||
        (std::ifstream(group / "cpu/cpu.cfs_quota_us") >> quota &&
         std::ifstream(group / "cpu/cpu.cfs_period_us") >> period && quota > 0)) {
      threads = std::min(threads, DivideRoundingUp(quota, period));
    }
  }
  return static_cast<int>(threads);
}

int64_t Limits::AvailableMemory() {
  int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGE_SIZE);
  for (const auto& group : ControlGroups()) {
    for (const char* file : {"memory.max", "memory/memory.limit_in_bytes"}) {
      if (int64_t limit = 0; std::ifstream(group / file) >> limit) bytes = std::min(bytes, limit);
    }
  }
  return bytes;
}

}  // namespace gibbs::server

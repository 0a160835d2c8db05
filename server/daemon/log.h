#pragma once

#include <spdlog/async.h>

#include <memory>
#include <string>

namespace gibbs::server {

// Lines for standard error. Writing never blocks: while the reader stalls, the oldest lines that
// wait are dropped. gRPC's own messages become lines of it too. A process has one, to its end.
class Log {
 public:
  Log();

  void Write(const std::string& line) const { logger_->info("{}", line); }
  size_t dropped() const { return queue_->overrun_counter(); }
  // Waits up to a second for the lines to be written, and returns whether they were.
  bool Flush() const;

 private:
  std::shared_ptr<spdlog::details::thread_pool> queue_;
  std::shared_ptr<spdlog::logger> logger_;
};

}  // namespace gibbs::server

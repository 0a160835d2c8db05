#pragma once

#include <absl/status/status.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "server/scheduling/scheduler.h"

namespace prometheus {
class Registry;
}

namespace gibbs::server {

// What is known of a job when its call ends.
struct JobRecord {
  std::string kind = "unknown";
  std::string peer;
  std::string caller;
  bool has_token = false;  // Then `caller` is its name.
  std::string request_id;
  absl::Status status;
  int64_t pixels = 0;
  int64_t bytes_in = 0;
  int64_t bytes_out = 0;
  std::optional<double> queue_seconds;
  std::optional<double> solve_seconds;
  int iterations = 0;
};

using LogSink = std::function<void(const std::string& line)>;
using LogFields = std::vector<std::pair<std::string, std::variant<std::string, double>>>;

// One JSON object on one line, with the time and the event's name added.
std::string LogLine(const std::string& event, const LogFields& fields);

// The server's metrics and its log of jobs.
class Telemetry {
 public:
  // `log` may be empty.
  Telemetry(const Limits& limits, LogSink log);
  ~Telemetry();

  void RecordLoad(const Scheduler::Load& load);
  void CountJob(const JobRecord& job);
  void LogStart(const JobRecord& job) const;
  void LogJob(const JobRecord& job) const;
  std::shared_ptr<prometheus::Registry> registry() const;

 private:
  struct Metrics;
  std::unique_ptr<Metrics> metrics_;
  LogSink log_;
};

}  // namespace gibbs::server

#include "server/daemon/log.h"

#include <absl/strings/escaping.h>
#include <absl/time/clock.h>
#include <grpc/support/log.h>
#include <grpcpp/version_info.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "server/scheduling/telemetry.h"

// From 1.65 on, gRPC logs through Abseil.
#if GRPC_CPP_VERSION_MINOR >= 65
#include <absl/log/globals.h>
#include <absl/log/initialize.h>
#include <absl/log/log_sink_registry.h>
#endif

namespace gibbs::server {
namespace {

constexpr size_t kMostWaitingLines = 4096;

void LogTransport(absl::string_view message) {
  spdlog::info("{}", LogLine("transport", {{"message", absl::CEscape(message)}}));
}

#if GRPC_CPP_VERSION_MINOR >= 65
struct TransportSink final : absl::LogSink {
  TransportSink() {
    absl::InitializeLog();
    absl::SetMinLogLevel(absl::LogSeverityAtLeast::kError);
    absl::SetStderrThreshold(absl::LogSeverityAtLeast::kInfinity);
    absl::AddLogSink(this);
  }
  ~TransportSink() override { absl::RemoveLogSink(this); }
  void Send(const absl::LogEntry& entry) override { LogTransport(entry.text_message()); }
};

void CaptureTransportLog() { static TransportSink sink; }
#else
void CaptureTransportLog() {
  gpr_set_log_function([](gpr_log_func_args* entry) { LogTransport(entry->message); });
}
#endif

}  // namespace

Log::Log()
    : queue_(std::make_shared<spdlog::details::thread_pool>(kMostWaitingLines, 1)),
      logger_(std::make_shared<spdlog::async_logger>(
          "gibbsd", std::make_shared<spdlog::sinks::stderr_sink_st>(), queue_,
          spdlog::async_overflow_policy::overrun_oldest)) {
  logger_->set_pattern("%v");
  spdlog::set_default_logger(logger_);
  CaptureTransportLog();
}

// Once this last request has left the queue, the lines before it have been written.
bool Log::Flush() const {
  logger_->flush();
  const absl::Time deadline = absl::Now() + absl::Seconds(1);
  while (queue_->queue_size() > 0 && absl::Now() < deadline) absl::SleepFor(absl::Milliseconds(1));
  return queue_->queue_size() == 0;
}

}  // namespace gibbs::server

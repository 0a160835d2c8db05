#include <absl/flags/flag.h>
#include <absl/flags/parse.h>
#include <absl/flags/usage.h>
#include <absl/flags/usage_config.h>
#include <absl/strings/match.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <prometheus/exposer.h>
#include <prometheus/registry.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <csignal>

#include "engine/core/instruction_set.h"
#include "server/server.h"

ABSL_FLAG(std::string, listen, "127.0.0.1:50051", "HOST:PORT for gRPC; port 0 picks a free one");
ABSL_FLAG(std::string, metrics, "127.0.0.1:9464",
          "HOST:PORT for Prometheus's /metrics; empty for none");
ABSL_FLAG(int, threads, 0, "Threads that jobs share; 0 for all that the process may use");
ABSL_FLAG(int64_t, max_pixels, gibbs::Limits().max_pixels, "Pixels in one input");
ABSL_FLAG(int64_t, max_upload_bytes, 0, "Bytes in the inputs of one job; 0 for a fifth of memory");
ABSL_FLAG(int, max_queued_jobs, gibbs::Limits().max_queued_jobs,
          "Jobs that are uploading or waiting");
ABSL_FLAG(int64_t, max_queued_bytes, 0,
          "Bytes in the inputs of those jobs; 0 for a fifth of memory");
ABSL_FLAG(int, max_running_jobs, 0, "Jobs that run at once; 0 for one a thread, and at least 2");
ABSL_FLAG(int64_t, memory_budget_bytes, 0,
          "Estimated bytes of all running jobs; 0 for 70% of memory");

namespace gibbs {
namespace {

// Replaces `value` by the flag's unless that is 0.
template <class T>
absl::Status Override(const absl::Flag<T>& flag, T& value,
                      int64_t greatest = std::numeric_limits<T>::max()) {
  const T given = absl::GetFlag(flag);
  GIBBS_REQUIRE(given >= 0 && given <= greatest, "--", flag.Name(), ": ", given,
                " is not from 0 to ", greatest);
  if (given > 0) value = given;
  return absl::OkStatus();
}

absl::StatusOr<Limits> LimitsFromFlags() {
  int threads = Limits::AvailableThreads();
  GIBBS_RETURN_IF_ERROR(Override(FLAGS_threads, threads, kMaxThreads));
  Limits limits = Limits::For(threads, Limits::AvailableMemory());
  GIBBS_RETURN_IF_ERROR(Override(FLAGS_max_pixels, limits.max_pixels, kMostPixelsPossible));
  GIBBS_RETURN_IF_ERROR(Override(FLAGS_max_upload_bytes, limits.max_upload_bytes));
  GIBBS_RETURN_IF_ERROR(Override(FLAGS_max_queued_jobs, limits.max_queued_jobs));
  GIBBS_RETURN_IF_ERROR(Override(FLAGS_max_queued_bytes, limits.max_queued_bytes));
  GIBBS_RETURN_IF_ERROR(Override(FLAGS_max_running_jobs, limits.max_running_jobs, kMaxThreads));
  GIBBS_RETURN_IF_ERROR(Override(FLAGS_memory_budget_bytes, limits.memory_budget_bytes));
  return limits;
}

// A bare port would mean every interface.
absl::Status RequireHost(absl::string_view flag, const std::string& address) {
  const size_t colon = address.rfind(':');
  GIBBS_REQUIRE(colon != std::string::npos && colon > 0, flag, ": \"", address,
                "\" is not HOST:PORT");
  return absl::OkStatus();
}

std::string WithPort(const std::string& address, int port) {
  return absl::StrCat(address.substr(0, address.rfind(':') + 1), port);
}

absl::Status Serve(const LogSink& log) {
  // Blocked before any thread starts, so that only sigwait sees them.
  sigset_t stop_signals;
  sigemptyset(&stop_signals);
  sigaddset(&stop_signals, SIGINT);
  sigaddset(&stop_signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);

  const std::string listen = absl::GetFlag(FLAGS_listen);
  std::string metrics = absl::GetFlag(FLAGS_metrics);
  GIBBS_RETURN_IF_ERROR(RequireHost("--listen", listen));
  GIBBS_ASSIGN_OR_RETURN(const Limits limits, LimitsFromFlags());
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  GIBBS_ASSIGN_OR_RETURN(const auto server, Server::Start({listen, limits, log}));

  std::optional<prometheus::Exposer> exposer;
  if (!metrics.empty()) {
    GIBBS_RETURN_IF_ERROR(RequireHost("--metrics", metrics));
    try {
      exposer.emplace(metrics);
    } catch (const std::exception&) {
      return absl::UnavailableError("cannot serve metrics on " + metrics +
                                    ": the address is in use or not valid");
    }
    exposer->RegisterCollectable(server->metrics());
    metrics = WithPort(metrics, exposer->GetListeningPorts().front());
  }
  log(LogLine("listening", {{"address", WithPort(listen, server->port())},
                            {"metrics", metrics},
                            {"version", GIBBS_VERSION},
                            {"instruction_set", InstructionSet()},
                            {"threads", static_cast<double>(limits.threads)}}));
  int received = 0;
  sigwait(&stop_signals, &received);
  log(LogLine("stopping", {}));
  return absl::OkStatus();
}

}  // namespace
}  // namespace gibbs

int main(int argc, char** argv) {
  absl::SetProgramUsageMessage("serves Gibbs's image jobs over gRPC");
  absl::SetFlagsUsageConfig(
      {.contains_help_flags =
           [](absl::string_view file) { return absl::EndsWith(file, "main.cc"); },
       .version_string = [] { return "gibbsd " GIBBS_VERSION "\n"; },
       .normalize_filename =
           [](absl::string_view file) { return std::string(file.substr(file.rfind('/') + 1)); }});
  const std::vector<char*> rest = absl::ParseCommandLine(argc, argv);
  const auto logger = spdlog::stderr_logger_mt("gibbsd");
  logger->set_pattern("%v");
  const gibbs::LogSink log = [logger](const std::string& line) { logger->info("{}", line); };
  const absl::Status status =
      rest.size() > 1 ? gibbs::Invalid("unexpected argument: ", rest[1]) : gibbs::Serve(log);
  if (!status.ok()) log(gibbs::LogLine("failed", {{"error", std::string(status.message())}}));
  return status.ok() ? 0 : 1;
}

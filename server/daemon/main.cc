#include <grpcpp/ext/proto_server_reflection_plugin.h>

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <unistd.h>
#include <csignal>

#include <string>
#include <thread>

#include "engine/core/instruction_set.h"
#include "server/daemon/flags.h"
#include "server/daemon/status_port.h"

namespace gibbs::server {
namespace {

std::string WithPort(const std::string& address, int port) {
  if (address.starts_with("unix:")) return address;
  return absl::StrCat(address.substr(0, address.rfind(':') + 1), port);
}

// Running jobs may finish until the grace period ends or another signal comes.
void Stop(Server& server, absl::Duration grace, const sigset_t& signals) {
  const absl::Time deadline = absl::Now() + grace;
  const timespec no_wait{};
  server.Drain();
  while (absl::Now() < deadline && sigtimedwait(&signals, nullptr, &no_wait) < 0 &&
         !server.WaitForJobs(absl::Milliseconds(50))) {
  }
}

absl::Status Serve(int argc, char** argv, const LogSink& log) {
  // Blocked before any thread starts, so that only sigwait sees them.
  sigset_t stop_signals;
  sigemptyset(&stop_signals);
  sigaddset(&stop_signals, SIGINT);
  sigaddset(&stop_signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);

  GIBBS_ASSIGN_OR_RETURN(Settings settings, ReadSettings(argc, argv));
  if (settings.probe) return StatusPort::Probe(settings.metrics);
  settings.server.log = log;
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  GIBBS_ASSIGN_OR_RETURN(const auto server, Server::Start(settings.server));

  std::string& metrics = settings.metrics;
  GIBBS_ASSIGN_OR_RETURN(const auto status_port,
                         metrics.empty() ? nullptr : StatusPort::Open(metrics, *server));
  if (status_port) metrics = WithPort(metrics, status_port->port());
  log(LogLine("listening", {{"address", WithPort(settings.server.listen, server->port())},
                            {"metrics", metrics},
                            {"version", GIBBS_VERSION},
                            {"instruction_set", InstructionSet()},
                            {"threads", static_cast<double>(settings.server.limits.threads)}}));
  if (settings.companion) {
    std::thread([] {
      for (char ignored = 0; read(STDIN_FILENO, &ignored, 1) > 0;) {
      }
      kill(getpid(), SIGTERM);
    }).detach();
  }
  int received = 0;
  sigwait(&stop_signals, &received);
  log(LogLine("stopping", {}));
  Stop(*server, settings.grace, stop_signals);
  return absl::OkStatus();
}

}  // namespace

}  // namespace gibbs::server

int main(int argc, char** argv) {
  gibbs::server::TuneHeapForMessages();
  const auto logger = spdlog::stderr_logger_mt("gibbsd");
  logger->set_pattern("%v");
  const gibbs::server::LogSink log = [logger](const std::string& line) {
    logger->info("{}", line);
  };
  const absl::Status status = gibbs::server::Serve(argc, argv, log);
  if (!status.ok())
    log(gibbs::server::LogLine("failed", {{"error", std::string(status.message())}}));
  return status.ok() ? 0 : 1;
}

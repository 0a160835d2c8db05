#include <grpcpp/ext/proto_server_reflection_plugin.h>

#include <prometheus/counter.h>
#include <prometheus/registry.h>
#include <sys/resource.h>
#include <unistd.h>
#include <csignal>

#include <cstdlib>
#include <string>
#include <thread>

#include "engine/core/instruction_set.h"
#include "server/daemon/flags.h"
#include "server/daemon/log.h"
#include "server/daemon/renewal.h"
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

sigset_t SignalSet(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  return set;
}

// The usual soft limit of 1024 files is kept low only for select(), which is not used here.
void RaiseFileLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// Until a signal to stop: takes up new secrets, on SIGHUP or when they change, and counts lost
// lines.
void Tend(Server& server, Renewal& renewal, const Log& log) {
  prometheus::Counter& dropped = prometheus::BuildCounter()
                                     .Name("gibbs_dropped_log_lines_total")
                                     .Help("Log lines that were lost while their reader stalled.")
                                     .Register(*server.metrics())
                                     .Add({});
  const sigset_t signals = SignalSet({SIGINT, SIGTERM, SIGHUP});
  const timespec interval{.tv_sec = 1};
  for (int signal = 0; signal != SIGINT && signal != SIGTERM;
       signal = sigtimedwait(&signals, nullptr, &interval)) {
    renewal.Check(signal == SIGHUP);
    dropped.Increment(static_cast<double>(log.dropped()) - dropped.Value());
  }
}

absl::Status Serve(int argc, char** argv, const Log& lines) {
  const LogSink log = [&lines](const std::string& line) { lines.Write(line); };
  GIBBS_ASSIGN_OR_RETURN(Settings settings, ReadSettings(argc, argv));
  if (settings.probe) return StatusPort::Probe(settings.metrics);
  settings.server.log = log;
  RaiseFileLimit();
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  GIBBS_ASSIGN_OR_RETURN(const auto server, Server::Start(settings.server));

  Renewal renewal(*server, settings.credentials, settings.server.access, log);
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
  Tend(*server, renewal, lines);
  log(LogLine("stopping", {}));
  Stop(*server, settings.grace, SignalSet({SIGINT, SIGTERM}));
  return absl::OkStatus();
}

[[noreturn]] void Main(int argc, char** argv) {
  TuneHeapForMessages();
  // Before any thread starts, so that only Tend and Stop see these signals.
  const sigset_t signals = SignalSet({SIGINT, SIGTERM, SIGHUP});
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  const Log log;
  const absl::Status status = Serve(argc, argv, log);
  if (!status.ok()) log.Write(LogLine("failed", {{"error", std::string(status.message())}}));
  const int code = status.ok() ? 0 : 1;
  // A stalled reader holds the log's thread inside stdio, for which exit would wait.
  if (!log.Flush()) std::_Exit(code);
  std::exit(code);
}

}  // namespace
}  // namespace gibbs::server

int main(int argc, char** argv) { gibbs::server::Main(argc, argv); }

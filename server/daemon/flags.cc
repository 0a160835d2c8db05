#include "server/daemon/flags.h"

#include <absl/flags/flag.h>
#include <absl/flags/parse.h>
#include <absl/flags/reflection.h>
#include <absl/flags/usage.h>
#include <absl/flags/usage_config.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include <algorithm>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "proto/transport.h"

ABSL_FLAG(std::string, listen, "127.0.0.1:50051", "HOST:PORT for gRPC; port 0 picks a free one");
ABSL_FLAG(std::string, metrics, "127.0.0.1:9464",
          "HOST:PORT for /metrics and /ready; empty for none");
ABSL_FLAG(std::string, tls_cert, "", "The server's certificate and its chain, in PEM");
ABSL_FLAG(std::string, tls_key, "", "Its private key, in PEM");
ABSL_FLAG(std::string, tls_client_ca, "", "Clients need a certificate signed by this authority");
ABSL_FLAG(std::string, token_file, "",
          "Clients need one of these bearer tokens: TOKEN or NAME TOKEN on each line");
ABSL_FLAG(bool, insecure, false, "Listen beyond loopback without TLS or without authentication");
ABSL_FLAG(bool, probe, false,
          "Only ask the server at --metrics whether it is ready, for a health check");
ABSL_FLAG(bool, companion, false,
          "Serve the program that started this one: take the limits of the embedded command line, "
          "and stop when standard input closes");
ABSL_FLAG(double, grace_seconds, 25, "For running jobs to finish after SIGTERM");
ABSL_FLAG(
    double, max_connection_seconds, 0,
    "Seconds after which clients reconnect, and so find new replicas; 0 for 30, inf for never");
ABSL_FLAG(int, threads, 0, "Threads that jobs share; 0 for all that the process may use");
ABSL_FLAG(int64_t, max_pixels, 0, "Pixels in one input; 0 for 100 million");
ABSL_FLAG(int, max_frames, gibbs::server::Limits().max_frames,
          "Inputs of one job, such as frames, bands or slices");
ABSL_FLAG(int, max_labels, gibbs::server::Limits().max_labels, "Labels of a discrete problem");
ABSL_FLAG(int, max_jpeg_scans, gibbs::server::Limits().max_jpeg_scans, "Scans of a JPEG file");
ABSL_FLAG(int64_t, max_upload_bytes, 0, "Bytes in the inputs of one job; 0 for a tenth of memory");
ABSL_FLAG(double, max_run_seconds, 0,
          "Seconds that one job may run; 0 for an hour, inf for no limit");
ABSL_FLAG(double, max_idle_seconds, 0,
          "Seconds between two messages of an upload or a download; 0 for 60");
ABSL_FLAG(int64_t, min_bytes_per_second, gibbs::server::Limits().min_bytes_per_second,
          "The mean rate of either, after that many seconds");
ABSL_FLAG(int, max_streams, gibbs::server::Limits().max_streams, "Open calls that carry a job");
ABSL_FLAG(int, max_queued_jobs, gibbs::server::Limits().max_queued_jobs,
          "Jobs that are uploading or waiting");
ABSL_FLAG(int64_t, max_queued_bytes, 0,
          "Bytes in the inputs of those jobs; 0 for a fifth of memory");
ABSL_FLAG(double, caller_share, 0,
          "The share of the last three that one caller may have; 0 for half");
ABSL_FLAG(int, max_running_jobs, 0, "Jobs that run at once; 0 for one a thread, and at least 2");
ABSL_FLAG(int64_t, memory_budget_bytes, 0,
          "Estimated bytes of all running jobs; 0 for 70% of memory");
ABSL_FLAG(int64_t, express_bytes, 0,
          "A high-priority job estimated below this need not wait for a runner; 0 for 64 MiB");

namespace gibbs::server {
namespace {

// Replaces `value` by the flag's unless that is 0.
template <class T>
absl::Status Override(const absl::Flag<T>& flag, T& value,
                      T greatest = std::numeric_limits<T>::has_infinity
                                       ? std::numeric_limits<T>::infinity()
                                       : std::numeric_limits<T>::max()) {
  const T given = absl::GetFlag(flag);
  GIBBS_REQUIRE(given >= 0 && given <= greatest, "--", flag.Name(), ": ", given,
                " is not from 0 to ", greatest);
  if (given > 0) value = given;
  return absl::OkStatus();
}

absl::StatusOr<Limits> ReadLimits() {
  int threads = Limits::AvailableThreads();
  absl::Status status = Override(FLAGS_threads, threads, kMaxThreads);
  Limits limits = absl::GetFlag(FLAGS_companion) ? Limits::Private(threads)
                                                 : Limits::For(threads, Limits::AvailableMemory());
  status.Update(Override(FLAGS_max_pixels, limits.max_pixels, kMostPixelsPossible));
  status.Update(Override(FLAGS_max_frames, limits.max_frames, Limits().max_frames));
  status.Update(Override(FLAGS_max_labels, limits.max_labels, Limits().max_labels));
  status.Update(Override(FLAGS_max_jpeg_scans, limits.max_jpeg_scans));
  status.Update(Override(FLAGS_max_upload_bytes, limits.max_upload_bytes));
  // Without room in the queue, the largest upload could never start.
  limits.max_queued_bytes = std::max(limits.max_queued_bytes, limits.max_upload_bytes);
  status.Update(Override(FLAGS_max_run_seconds, limits.max_run_seconds));
  status.Update(Override(FLAGS_max_idle_seconds, limits.max_idle_seconds));
  status.Update(Override(FLAGS_min_bytes_per_second, limits.min_bytes_per_second));
  status.Update(Override(FLAGS_max_connection_seconds, limits.max_connection_seconds));
  status.Update(Override(FLAGS_max_streams, limits.max_streams));
  status.Update(Override(FLAGS_max_queued_jobs, limits.max_queued_jobs));
  status.Update(Override(FLAGS_max_queued_bytes, limits.max_queued_bytes));
  status.Update(Override(FLAGS_caller_share, limits.caller_share, 1.0));
  status.Update(Override(FLAGS_max_running_jobs, limits.max_running_jobs, kMaxThreads));
  status.Update(Override(FLAGS_memory_budget_bytes, limits.memory_budget_bytes));
  status.Update(Override(FLAGS_express_bytes, limits.express_bytes));
  GIBBS_RETURN_IF_ERROR(status);
  return limits;
}

// An empty file is an error: it must not switch a check off.
absl::Status ReadSecret(const absl::Flag<std::string>& flag, std::string& text) {
  const std::string path = absl::GetFlag(flag);
  if (path.empty()) return absl::OkStatus();
  std::ostringstream contents;
  GIBBS_REQUIRE(contents << std::ifstream(path).rdbuf(), "--", flag.Name(), ": ", path,
                " is missing, unreadable or empty");
  text = contents.str();
  return absl::OkStatus();
}

// A bare port would mean every interface.
absl::Status RequireHost(absl::string_view flag, const std::string& address) {
  const size_t colon = address.rfind(':');
  GIBBS_REQUIRE(colon != std::string::npos && colon > 0, flag, ": \"", address,
                "\" is not HOST:PORT");
  return absl::OkStatus();
}

bool IsOurs(absl::string_view file) {
  return file == "flags.cc" || absl::EndsWith(file, "daemon/flags.cc");
}

absl::Status ReadEnvironment() {
  for (const auto& [name, flag] : absl::GetAllFlags()) {
    const std::string variable = "GIBBS_" + absl::AsciiStrToUpper(name);
    const char* value = std::getenv(variable.c_str());
    std::string error;
    GIBBS_REQUIRE(value == nullptr || !IsOurs(flag->Filename()) || flag->ParseFrom(value, &error),
                  variable, ": ", error);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Credentials> ReadCredentials() {
  Credentials credentials;
  GIBBS_RETURN_IF_ERROR(ReadSecret(FLAGS_tls_cert, credentials.certificate));
  GIBBS_RETURN_IF_ERROR(ReadSecret(FLAGS_tls_key, credentials.private_key));
  GIBBS_RETURN_IF_ERROR(ReadSecret(FLAGS_tls_client_ca, credentials.client_authority));
  GIBBS_RETURN_IF_ERROR(ReadSecret(FLAGS_token_file, credentials.tokens));
  return credentials;
}

absl::StatusOr<Settings> ReadSettings(int argc, char** argv) {
  absl::SetProgramUsageMessage(
      "serves Gibbs's image jobs over gRPC. A flag may also be set in the environment, as GIBBS_ "
      "and its name in capitals.");
  absl::SetFlagsUsageConfig(
      {.contains_help_flags = IsOurs,
       .version_string = [] { return "gibbsd " GIBBS_VERSION "\n"; },
       .normalize_filename =
           [](absl::string_view file) { return std::string(file.substr(file.rfind('/') + 1)); }});
  GIBBS_RETURN_IF_ERROR(ReadEnvironment());
  const std::vector<char*> rest = absl::ParseCommandLine(argc, argv);
  GIBBS_REQUIRE(rest.size() == 1, "unexpected argument: ", rest[1]);
  if (absl::GetFlag(FLAGS_probe))
    return Settings{.metrics = absl::GetFlag(FLAGS_metrics), .probe = true};
  const double grace = absl::GetFlag(FLAGS_grace_seconds);
  GIBBS_REQUIRE(grace >= 0, "--grace_seconds: ", grace, " is not at least 0");
  Settings settings{
      {.listen = absl::GetFlag(FLAGS_listen)}, absl::GetFlag(FLAGS_metrics), absl::Seconds(grace)};
  settings.companion = absl::GetFlag(FLAGS_companion);
  Server::Options& server = settings.server;
  GIBBS_RETURN_IF_ERROR(RequireHost("--listen", server.listen));
  if (!settings.metrics.empty()) GIBBS_RETURN_IF_ERROR(RequireHost("--metrics", settings.metrics));
  GIBBS_ASSIGN_OR_RETURN(server.limits, ReadLimits());
  GIBBS_ASSIGN_OR_RETURN(settings.credentials, ReadCredentials());
  GIBBS_ASSIGN_OR_RETURN(server.access, Access::Create(settings.credentials));
  GIBBS_REQUIRE(api::IsLoopback(server.listen) ||
                    (server.access.uses_tls() && server.access.authenticates()) ||
                    absl::GetFlag(FLAGS_insecure),
                "--listen: ", server.listen,
                " is beyond loopback, which needs --tls_cert and --tls_key with --token_file or "
                "--tls_client_ca; if something else guards the port, say so with --insecure");
  return settings;
}

}  // namespace gibbs::server

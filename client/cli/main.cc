#include <absl/strings/match.h>

#include <csignal>
#include <cstdlib>
#include <iostream>
#include <limits>
#include <thread>

#include "client/cli/files.h"
#include "client/cli/invocation.h"
#include "client/cli/progress_display.h"
#include "client/cli/report.h"
#include "client/client.h"
#include "server/server.h"

namespace gibbs {
namespace {

constexpr int kInterrupted = 128 + SIGINT;

// Ctrl-C once finishes with the best result so far; twice cancels. Call before any thread starts.
Interrupter& InterruptOnSignals() {
  static Interrupter interrupter;
  static sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread([] {
    int received = 0;
    sigwait(&signals, &received);
    std::cerr << "\nfinishing with the best result so far; press Ctrl-C again to cancel\n";
    interrupter.FinishNow();
    sigwait(&signals, &received);
    interrupter.Cancel();
  }).detach();
  return interrupter;
}

// An error names a field, such as "denoise.image"; this adds the file that the user gave for it.
absl::Status NameFile(const absl::Status& status, const Invocation& invocation) {
  SourceFiles files = invocation.sources;
  for (size_t i = 0; i < invocation.output_paths.size(); ++i) {
    files[absl::StrCat("outputs[", i, "]")] = invocation.output_paths[i];
  }
  for (const auto& [field, path] : files) {
    if (absl::StartsWith(status.message(), field + ":")) return Prefixed(path + ": ", status);
  }
  return status;
}

absl::Status RunJob(const Client& client, Invocation& invocation, Interrupter& interrupter) {
  std::vector<v1::Progress> trace;
  std::optional<ProgressDisplay> display;
  if (!invocation.quiet) display.emplace();
  const absl::StatusOr<v1::ProcessResponse> result = client.Run(
      std::move(invocation.job),
      [&](const v1::RunResponse& event) {
        if (display) display->Show(event);
        if (event.has_started()) trace.clear();
        if (event.has_progress()) trace.push_back(event.progress());
      },
      &interrupter);
  display.reset();
  if (!result.ok()) return NameFile(result.status(), invocation);
  if (result->outputs_size() < std::ssize(invocation.output_paths))
    return absl::DataLossError("the server sent too few outputs");

  std::vector<FileContent> files(invocation.output_paths.size());
  for (int i = 0; i < std::ssize(invocation.output_paths); ++i) {
    files[i] = {invocation.output_paths[i], result->outputs(i).data()};
  }
  const std::string csv = TraceCsv(trace);
  if (!invocation.trace_path.empty()) files.push_back({invocation.trace_path, csv});
  const std::string model = CanonicalJson(result->summary().label().model(), true);
  if (!invocation.model_path.empty()) files.push_back({invocation.model_path, model});
  GIBBS_RETURN_IF_ERROR(WriteFiles(files));
  std::cout << (invocation.json ? FlatJson(result->summary()) + "\n"
                                : PlainText(result->summary()));
  return absl::OkStatus();
}

absl::Status Query(const Client& client, const Invocation& invocation) {
  if (invocation.action == Invocation::Action::kHealth) {
    GIBBS_RETURN_IF_ERROR(client.Health());
    std::cout << (invocation.json ? R"({"status": "SERVING"})" : "SERVING") << "\n";
    return absl::OkStatus();
  }
  GIBBS_ASSIGN_OR_RETURN(const v1::GetServerInfoResponse info, client.Info());
  std::cout << (invocation.json ? FlatJson(info) + "\n" : PlainText(info));
  return absl::OkStatus();
}

// The one job may have most of the machine.
Limits EmbeddedLimits(const v1::RunOptions& options) {
  const int threads = options.has_threads() ? std::clamp(options.threads(), 1, kMaxThreads)
                                            : Limits::AvailableThreads();
  const int64_t memory = Limits::AvailableMemory();
  return {.threads = threads,
          .max_pixels = kMostPixelsPossible,
          .max_upload_bytes = memory / 2,
          .max_idle_seconds = std::numeric_limits<double>::infinity(),
          .max_queued_bytes = memory / 2,
          .max_running_jobs = 1,
          .memory_budget_bytes = memory};
}

// Ends the process without taking down gRPC's threads one by one, which would only add to the time.
[[noreturn]] void Exit(const absl::Status& status) {
  if (!status.ok())
    std::cerr << "gibbs: " << absl::StatusCodeToString(status.code()) << ": " << status.message()
              << "\n";
  const bool succeeded = std::cout.flush() && status.ok();
  std::_Exit(absl::IsCancelled(status) ? kInterrupted : (succeeded ? 0 : 1));
}

[[noreturn]] void Perform(Invocation& invocation) {
  const bool is_job = invocation.action == Invocation::Action::kJob;
  Interrupter* interrupter = is_job ? &InterruptOnSignals() : nullptr;
  absl::StatusOr<std::unique_ptr<Server>> embedded = nullptr;
  if (invocation.server.address.empty())
    embedded = Server::Start({.limits = EmbeddedLimits(invocation.job.options())});
  if (!embedded.ok()) Exit(embedded.status());
  const absl::StatusOr<Client> client =
      *embedded ? Client((*embedded)->InProcessChannel()) : Client::Open(invocation.server);
  if (!client.ok()) Exit(client.status());
  const absl::Status status =
      is_job ? RunJob(*client, invocation, *interrupter) : Query(*client, invocation);
  Exit(absl::IsUnavailable(status) ? Prefixed(invocation.server.address + ": ", status) : status);
}

}  // namespace
}  // namespace gibbs

int main(int argc, char** argv) {
  try {
    auto parsed = gibbs::ParseCommandLine(argc, argv);
    if (!parsed.ok()) gibbs::Exit(parsed.status());
    if (const int* exit_code = std::get_if<int>(&*parsed)) return *exit_code;
    gibbs::Perform(std::get<gibbs::Invocation>(*parsed));
  } catch (const std::exception& error) {
    gibbs::Exit(absl::InternalError(error.what()));
  }
}

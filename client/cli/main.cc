#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <csignal>
#include <cstdlib>
#include <iostream>
#include <thread>

#include "client/cli/batch.h"
#include "client/cli/compare.h"
#include "client/cli/invocation.h"
#include "client/cli/summary_text.h"
#include "server/server.h"

namespace gibbs::cli {
namespace {

using Action = Invocation::Action;

constexpr int kInterrupted = 128 + SIGINT;

enum class Errors { kAsText, kAlsoAsJson };

// Ends the process without taking down gRPC's threads one by one, which would only add to the time.
[[noreturn]] void Exit(const absl::Status& status, Errors errors = Errors::kAsText) {
  if (!status.ok()) {
    if (errors == Errors::kAlsoAsJson) std::cout << ErrorJson(status) << "\n";
    std::cerr << "gibbs: " << absl::StatusCodeToString(status.code()) << ": ";
    for (const absl::string_view line : absl::StrSplit(status.message(), '\n'))
      std::cerr << Printable(std::string(line)) << "\n";
  }
  const bool succeeded = std::cout.flush() && status.ok();
  std::_Exit(absl::IsCancelled(status) ? kInterrupted : (succeeded ? 0 : 1));
}

// Call before any thread starts, so that only OnInterrupts sees Ctrl-C.
sigset_t HoldInterrupts() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

// Each Ctrl-C calls the next action.
void OnInterrupts(std::vector<std::function<void()>> actions) {
  std::thread([actions = std::move(actions), signals = HoldInterrupts()] {
    for (const auto& action : actions) {
      int received = 0;
      sigwait(&signals, &received);
      action();
    }
  }).detach();
}

// The embedded server, if there is one, lives until the process ends.
absl::StatusOr<Client> Reach(const Invocation& invocation) {
  if (!invocation.server.address.empty()) return Client::Open(invocation.server);
  const v1::RunOptions& options = invocation.task.job.options();
  const int threads = options.has_threads() ? std::clamp(options.threads(), 1, server::kMaxThreads)
                                            : server::Limits::AvailableThreads();
  GIBBS_ASSIGN_OR_RETURN(std::unique_ptr<server::Server> started,
                         server::Server::Start({.limits = server::Limits::Private(threads)}));
  static server::Server* const server = started.release();
  return Client(server->InProcessChannel());
}

absl::StatusOr<Client> Connect(const Invocation& invocation) {
  GIBBS_ASSIGN_OR_RETURN(const Client client, Reach(invocation));
  return invocation.deadline_seconds > 0 ? client.WithDeadline(invocation.deadline_seconds)
                                         : client;
}

void Print(const google::protobuf::Message& message, const Invocation& invocation) {
  std::cout << (invocation.json ? FlatJson(message) + "\n" : PlainText(message));
}

void PrintComparison(const std::vector<Attempt>& attempts, const Invocation& invocation) {
  if (invocation.json) {
    const auto append = [](std::string* text, const Attempt& attempt) {
      absl::StrAppend(text, Quoted(attempt.solver), ": ", FlatJson(attempt.response.summary()));
    };
    std::cout << "{" << absl::StrJoin(attempts, ", ", append) << "}\n";
    return;
  }
  for (const std::vector<std::string>& row : CompareAttempts(attempts))
    std::cout << absl::StrFormat("%-12s %16s %16s %10s %13s  %s\n", row[0], row[1], row[2], row[3],
                                 row[4], row[5]);
}

absl::Status WithAddress(const absl::Status& status, const Invocation& invocation) {
  return absl::IsUnavailable(status) ? Prefixed(invocation.server.address + ": ", status) : status;
}

absl::Status RunJob(Invocation& invocation) {
  GIBBS_RETURN_IF_ERROR(invocation.task.AddInputs(*invocation.command, invocation.inputs));
  HoldInterrupts();
  GIBBS_ASSIGN_OR_RETURN(const Client client, Connect(invocation));
  GIBBS_ASSIGN_OR_RETURN(TaskRunner runner, TaskRunner::Prepare(std::move(invocation.task)));
  static Interrupter interrupter;
  OnInterrupts(
      {[] {
         std::cerr << "\nfinishing with the best result so far; press Ctrl-C again to cancel\n";
         interrupter.FinishNow();
       },
       [] { interrupter.Cancel(); }});
  const bool comparing = invocation.action == Action::kCompare;
  std::vector<Attempt> attempts(1);
  if (comparing) {
    GIBBS_ASSIGN_OR_RETURN(
        attempts, Compare(runner, invocation.solvers, client, !invocation.quiet, interrupter));
  } else {
    GIBBS_ASSIGN_OR_RETURN(attempts[0], runner.Solve(client, !invocation.quiet, interrupter));
  }
  const Attempt& best = *std::ranges::min_element(
      attempts, {}, [](const Attempt& attempt) { return attempt.response.summary().energy(); });
  GIBBS_RETURN_IF_ERROR(std::move(runner).Save(attempts, best));
  comparing ? PrintComparison(attempts, invocation) : Print(best.response.summary(), invocation);
  Exit(absl::OkStatus());
}

absl::Status RunBatch(const Invocation& invocation) {
  HoldInterrupts();
  GIBBS_ASSIGN_OR_RETURN(const Client client, Connect(invocation));
  GIBBS_ASSIGN_OR_RETURN(const v1::GetServerInfoResponse info, client.Info());
  GIBBS_ASSIGN_OR_RETURN(std::vector<BatchItem> items, PlanBatch(invocation));
  // While one job is solved, the next is read and sent.
  const int busy = 2 * info.limits().max_running_jobs() * CountReplicas(invocation.server);
  static Batch batch(
      invocation, std::move(items),
      invocation.batch.parallel > 0 ? invocation.batch.parallel : std::clamp(busy, 2, 512));
  OnInterrupts({[] { batch.Stop(absl::CancelledError("the batch was interrupted")); }});
  Exit(WithAddress(batch.Run(client), invocation));  // Its own JSON holds any error.
}

absl::Status Query(const Invocation& invocation) {
  GIBBS_ASSIGN_OR_RETURN(const Client client, Connect(invocation));
  if (invocation.action == Action::kHealth) {
    GIBBS_RETURN_IF_ERROR(client.Health());
    std::cout << (invocation.json ? R"({"status": "SERVING"})" : "SERVING") << "\n";
    return absl::OkStatus();
  }
  GIBBS_ASSIGN_OR_RETURN(const v1::GetServerInfoResponse info, client.Info());
  Print(info, invocation);
  return absl::OkStatus();
}

absl::Status Perform(Invocation& invocation) {
  const Action action = invocation.action;
  return WithAddress(action == Action::kBatch                               ? RunBatch(invocation)
                     : action == Action::kJob || action == Action::kCompare ? RunJob(invocation)
                                                                            : Query(invocation),
                     invocation);
}

int Main(int argc, char** argv) {
  server::TuneHeapForMessages();
  const Errors errors = WantsJson(argc, argv) ? Errors::kAlsoAsJson : Errors::kAsText;
  try {
    auto parsed = ParseCommandLine(argc, argv);
    if (!parsed.ok()) Exit(parsed.status(), errors);
    if (const int* exit_code = std::get_if<int>(&*parsed)) return *exit_code;
    Exit(Perform(std::get<Invocation>(*parsed)), errors);
  } catch (const std::exception& error) {
    Exit(absl::InternalError(error.what()), errors);
  }
}

}  // namespace
}  // namespace gibbs::cli

int main(int argc, char** argv) { return gibbs::cli::Main(argc, argv); }

#include "client/cli/batch.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <iostream>
#include <thread>

#include "client/cli/files.h"
#include "client/cli/summary_text.h"
#include "client/cli/task_runner.h"

namespace gibbs::cli {

Batch::Batch(const Invocation& invocation, std::vector<BatchItem> items, int parallel)
    : invocation_(invocation),
      items_(std::move(items)),
      journal_(invocation.task.to.Paths().front()),
      interrupters_(std::min<size_t>(parallel, items_.size())) {}

absl::Status Batch::Run(const Client& client) {
  if (!invocation_.quiet) line_.emplace();
  {
    std::vector<std::jthread> workers;
    workers.reserve(interrupters_.size());
    for (Interrupter& interrupter : interrupters_)
      workers.emplace_back([&] { Work(client, interrupter); });
  }
  const std::scoped_lock lock(mutex_);
  line_.reset();
  absl::Status status = Verdict();
  PrintSummary(status);
  return status;
}

absl::Status Batch::Verdict() const {
  if (!stopped_.ok() && done_ + skipped_ + failures_.size() < items_.size())
    return {stopped_.code(), absl::StrCat(stopped_.message(), "; run the same command to go on")};
  GIBBS_REQUIRE(failures_.empty(), failures_.size(), " of ", items_.size(), " jobs failed");
  return absl::OkStatus();
}

void Batch::Stop(const absl::Status& reason) {
  const std::scoped_lock lock(mutex_);
  stopped_.Update(reason);
  next_ = items_.size();
  for (Interrupter& interrupter : interrupters_) interrupter.Cancel();
}

void Batch::Work(const Client& client, Interrupter& interrupter) {
  for (size_t index = next_++; index < items_.size(); index = next_++) {
    absl::StatusOr<Outcome> outcome;
    try {
      outcome = Perform(items_[index], client, interrupter);
    } catch (const std::exception& error) {
      outcome = absl::InternalError(error.what());
    }
    // These are no fault of one file, and the rest would fail as well.
    const absl::Status& status = outcome.status();
    if (absl::IsUnavailable(status) || absl::IsUnauthenticated(status) ||
        absl::IsCancelled(status) || IsDiskFull(status))
      return Stop(status);
    Record(index, outcome);
  }
}

absl::StatusOr<Batch::Outcome> Batch::Perform(const BatchItem& item, const Client& client,
                                              Interrupter& interrupter) {
  Task task = invocation_.task;
  task.to = item.to;
  if (task.job.options().priority() == v1::PRIORITY_UNSPECIFIED)
    task.job.mutable_options()->set_priority(v1::PRIORITY_LOW);
  GIBBS_RETURN_IF_ERROR(task.AddInputs(*invocation_.command, item.inputs));
  std::string digest = Journal::Digest(task.job);
  for (const auto& [kind, path] : item.to.outputs) absl::StrAppend(&digest, " ", kind);
  if (journal_.Has(digest, item.to.Paths())) return Outcome::kSkipped;
  GIBBS_ASSIGN_OR_RETURN(TaskRunner runner, TaskRunner::Prepare(std::move(task)));
  std::vector<Attempt> attempts(1);
  GIBBS_ASSIGN_OR_RETURN(attempts[0], runner.Solve(client, false, interrupter));
  GIBBS_RETURN_IF_ERROR(std::move(runner).Save(attempts, attempts[0]));
  journal_.Add(digest, item.to.Paths());
  clipped_ += attempts[0].response.summary().clipped_samples();
  return Outcome::kDone;
}

void Batch::Record(size_t index, const absl::StatusOr<Outcome>& outcome) {
  const std::scoped_lock lock(mutex_);
  if (!outcome.ok()) failures_[index] = std::string(outcome.status().message());
  if (outcome.ok()) ++(*outcome == Outcome::kDone ? done_ : skipped_);
  if (!line_) return;
  const size_t ended = done_ + skipped_ + failures_.size();
  const double left = absl::ToDoubleSeconds(absl::Now() - start_) *
                      static_cast<double>(items_.size() - ended) /
                      static_cast<double>(std::max<size_t>(1, done_));
  line_->Print(
      absl::StrFormat("%d/%d%s  %d failed  %.0f s left  %s", ended, items_.size(),
                      line_->Bar(static_cast<double>(ended) / static_cast<double>(items_.size())),
                      failures_.size(), left, Printable(items_[index].name)));
}

void Batch::PrintSummary(const absl::Status& status) const {
  std::vector<std::string> failed;
  for (const auto& [index, message] : failures_) {
    const std::string& name = items_[index].name;
    std::cerr << "failed: "
              << Printable(message.starts_with(name + ": ") ? message
                                                            : absl::StrCat(name, ": ", message))
              << "\n";
    failed.push_back(
        absl::StrCat(R"({"input": )", Quoted(name), R"(, "error": )", Quoted(message), "}"));
  }
  if (invocation_.json) {
    std::cout << absl::StrFormat(
                     R"({"done": %d, "skipped": %d, "clipped_samples": %d, "failed": [%s]%s})",
                     done_, skipped_, clipped_.load(), absl::StrJoin(failed, ", "),
                     status.ok() ? "" : ", " + ErrorMember(status))
              << "\n";
  } else {
    std::cout << absl::StrFormat("done: %d\nskipped: %d\nclipped_samples: %d\nfailed: %d\n", done_,
                                 skipped_, clipped_.load(), failed.size());
  }
}

}  // namespace gibbs::cli

#include "client/cli/task_runner.h"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

#include <deque>

#include "client/cli/files.h"
#include "client/cli/progress_display.h"
#include "client/cli/report_page.h"
#include "client/cli/summary_text.h"
#include "engine/io/formats.h"

namespace gibbs::cli {
namespace {

absl::Status RequestOutputs(const Destinations& to, v1::Job& job) {
  job.clear_outputs();
  for (const auto& [kind, path] : to.outputs) {
    GIBBS_ASSIGN_OR_RETURN(const io::Format format, io::FormatOf(path));
    v1::OutputRequest& request = *job.add_outputs();
    request.set_kind(kind);
    request.set_format(static_cast<v1::Format>(format));
  }
  if (!to.report.empty()) job.add_outputs();
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<TaskRunner> TaskRunner::Prepare(Task task) {
  GIBBS_RETURN_IF_ERROR(RequestOutputs(task.to, task.job));
  GIBBS_RETURN_IF_ERROR(CheckDestinations(task.to.Paths(), task.SourcePaths()));
  TaskRunner runner;
  runner.dry_ = task.job.options().dry_run();
  runner.task_ = std::move(task);
  return runner;
}

// An error names a field, such as "denoise.image"; this adds the file that the user gave for it.
// Any other field is in backquotes, and gives way to its file.
absl::Status TaskRunner::NameFile(const absl::Status& status) const {
  SourceFiles files = task_.sources;
  int index = 0;
  for (const auto& [kind, path] : task_.to.outputs)
    files[absl::StrCat("outputs[", index++, "]")] = path;
  std::string first;
  std::vector<std::pair<std::string, std::string>> others;
  for (const auto& [field, path] : files) {
    if (absl::StartsWith(status.message(), field + ":")) first = path + ": ";
    others.emplace_back(absl::StrCat("`", field.substr(field.find('.') + 1), "`"), path);
  }
  return {status.code(), first + absl::StrReplaceAll(status.message(), others)};
}

absl::StatusOr<Attempt> TaskRunner::Solve(const Client& client, bool show_progress,
                                          Interrupter& interrupter, bool again) {
  Attempt attempt;
  std::optional<ProgressDisplay> display;
  if (show_progress) display.emplace();
  const int wanted = dry_ ? 0 : task_.job.outputs_size();
  absl::StatusOr<v1::ProcessResponse> result = client.Run(
      again || !task_.to.report.empty() ? v1::Job(task_.job) : std::move(task_.job),
      [&](const v1::RunResponse& event) {
        if (display) display->Show(event);
        if (event.has_started()) attempt.trace.clear();
        if (event.has_progress() && !event.progress().repeat())
          attempt.trace.push_back(event.progress());
      },
      &interrupter);
  if (!result.ok()) return NameFile(result.status());
  if (result->outputs_size() < wanted)
    return absl::DataLossError("the server sent too few outputs");
  attempt.response = *std::move(result);
  return attempt;
}

absl::Status TaskRunner::Save(const std::vector<Attempt>& attempts, const Attempt& best) && {
  if (dry_) return absl::OkStatus();
  const Destinations to = task_.to;
  std::vector<FileContent> files;
  std::deque<std::string> made;
  const auto add = [&](const std::string& path, std::string bytes) {
    files.push_back({path, made.emplace_back(std::move(bytes))});
  };
  int index = 0;
  for (const auto& [kind, path] : to.outputs)
    files.push_back({path, best.response.outputs(index++).data()});
  if (!to.trace.empty()) add(to.trace, TraceCsv(attempts));
  if (!to.model.empty())
    add(to.model, CanonicalJson(best.response.summary().label().model(), JsonStyle::kIndented));
  if (!to.report.empty()) add(to.report, ReportPage(std::move(task_), attempts, best));
  return WriteFiles(files);
}

}  // namespace gibbs::cli

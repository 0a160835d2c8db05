#include "client/cli/task_runner.h"

#include <absl/strings/match.h>

#include <deque>

#include "client/cli/files.h"
#include "client/cli/progress_display.h"
#include "client/cli/report_page.h"
#include "client/cli/summary_text.h"

namespace gibbs::cli {
namespace {

absl::Status RequestOutputs(const Destinations& to, v1::Job& job) {
  job.clear_outputs();
  for (const auto& [kind, path] : to.outputs) {
    GIBBS_ASSIGN_OR_RETURN(const v1::Format format, FormatOf(path));
    v1::OutputRequest& request = *job.add_outputs();
    request.set_kind(kind);
    request.set_format(format);
    // NIfTI keeps the input's type; shares of 1 stay floats.
    request.set_rounded(format == v1::FORMAT_UNSPECIFIED && kind != v1::OUTPUT_KIND_CONFIDENCE &&
                        kind != v1::OUTPUT_KIND_EDGES);
  }
  if (!to.report.empty()) job.add_outputs();
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<TaskRunner> TaskRunner::Prepare(Task task) {
  GIBBS_RETURN_IF_ERROR(RequestOutputs(task.to, task.job));
  GIBBS_RETURN_IF_ERROR(CheckDestinations(task.to.Paths(), task.SourcePaths()));
  TaskRunner runner;
  runner.task_ = std::move(task);
  absl::StatusOr<std::optional<NiftiGeometry>> geometry = UnpackNiftiInputs(runner.task_.job);
  if (!geometry.ok()) return runner.NameFile(geometry.status());
  runner.geometry_ = *geometry;
  return runner;
}

// An error names a field, such as "denoise.image"; this adds the file that the user gave for it.
absl::Status TaskRunner::NameFile(const absl::Status& status) const {
  SourceFiles files = task_.sources;
  int index = 0;
  for (const auto& [kind, path] : task_.to.outputs)
    files[absl::StrCat("outputs[", index++, "]")] = path;
  for (const auto& [field, path] : files) {
    if (absl::StartsWith(status.message(), field + ":")) return Prefixed(path + ": ", status);
  }
  return status;
}

absl::StatusOr<Attempt> TaskRunner::Solve(const Client& client, bool show_progress,
                                          Interrupter& interrupter, bool again) {
  Attempt attempt;
  std::optional<ProgressDisplay> display;
  if (show_progress) display.emplace();
  const int wanted = task_.job.outputs_size();
  absl::StatusOr<v1::ProcessResponse> result = client.Run(
      again || !task_.to.report.empty() ? v1::Job(task_.job) : std::move(task_.job),
      [&](const v1::RunResponse& event) {
        if (display) display->Show(event);
        if (event.has_started()) attempt.trace.clear();
        if (event.has_progress()) attempt.trace.push_back(event.progress());
      },
      &interrupter);
  if (!result.ok()) return NameFile(result.status());
  if (result->outputs_size() < wanted)
    return absl::DataLossError("the server sent too few outputs");
  attempt.response = *std::move(result);
  return attempt;
}

absl::Status TaskRunner::Save(const std::vector<Attempt>& attempts, const Attempt& best) && {
  const Destinations to = task_.to;
  std::vector<FileContent> files;
  std::deque<std::string> made;
  const auto add = [&](const std::string& path, std::string bytes) {
    files.push_back({path, made.emplace_back(std::move(bytes))});
  };
  int index = 0;
  for (const auto& [kind, path] : to.outputs) {
    const v1::Output& output = best.response.outputs(index++);
    if (FormatOf(path).value() != v1::FORMAT_UNSPECIFIED) {
      files.push_back({path, output.data()});
      continue;
    }
    GIBBS_ASSIGN_OR_RETURN(
        std::string file,
        Prefixed(path + ": ", EncodeNifti(output, geometry_, ExtensionOf(path) == ".nii.gz")));
    add(path, std::move(file));
  }
  if (!to.trace.empty()) add(to.trace, TraceCsv(attempts));
  if (!to.model.empty())
    add(to.model, CanonicalJson(best.response.summary().label().model(), true));
  if (!to.report.empty()) add(to.report, ReportPage(std::move(task_), attempts, best));
  return WriteFiles(files);
}

}  // namespace gibbs::cli

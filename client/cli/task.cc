#include "client/cli/task.h"

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

#include <filesystem>

#include "proto/fields.h"

namespace gibbs::cli {

std::string ExtensionOf(const std::string& path) {
  const std::string name = absl::AsciiStrToLower(path);
  return name.ends_with(".nii.gz") ? ".nii.gz" : std::filesystem::path(name).extension().string();
}

absl::StatusOr<v1::Format> FormatOf(const std::string& path) {
  const std::string extension = ExtensionOf(path);
  if (extension == ".nii" || extension == ".nii.gz") return v1::FORMAT_UNSPECIFIED;
  if (extension == ".tif") return v1::FORMAT_TIFF;
  if (extension == ".jpg") return v1::FORMAT_JPEG;
  v1::Format format = v1::FORMAT_UNSPECIFIED;
  v1::Format_Parse("FORMAT_" + absl::AsciiStrToUpper(absl::StripPrefix(extension, ".")), &format);
  GIBBS_REQUIRE(format != v1::FORMAT_UNSPECIFIED, "cannot tell a format from the name ", path,
                "; end it in ", kExtensions, ", or in / for a folder");
  return format;
}

std::vector<std::string> Destinations::Paths() const {
  std::vector<std::string> paths = {trace, model, report};
  std::erase(paths, "");
  for (auto output = outputs.rbegin(); output != outputs.rend(); ++output)
    paths.insert(paths.begin(), output->second);
  return paths;
}

absl::Status Task::AddInputs(const JobCommand& command, std::span<const std::string> paths) {
  size_t position = 0;
  for (const std::string& path : paths) {
    GIBBS_REQUIRE(position < command.positional.size(), path,
                  " is one input too many; for a batch, ",
                  "give -o FOLDER/, and with a spec, say which input it is as FIELD=FILE");
    const FieldFlag flag = *FindFlag(command.name, command.positional[position]);
    if (!flag.TakesManyFiles()) ++position;
    GIBBS_RETURN_IF_ERROR(ApplyFlag(flag, path, job, sources));
  }
  return absl::OkStatus();
}

absl::StatusOr<FieldFlag> Task::SolverFlag() const {
  const std::optional<FieldFlag> flag = FindFlag(api::KindName(job), "solver");
  GIBBS_REQUIRE(flag, api::KindName(job), " has no choice of solver");
  return *flag;
}

absl::Status Task::SetSolver(const std::string& name) {
  GIBBS_ASSIGN_OR_RETURN(const FieldFlag flag, SolverFlag());
  return ApplyFlag(flag, name, job, sources);
}

std::vector<std::string> Task::SourcePaths() const {
  std::vector<std::string> paths;
  for (const auto& [field, path] : sources) paths.push_back(path);
  return paths;
}

}  // namespace gibbs::cli

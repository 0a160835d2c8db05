#include "client/cli/task.h"

#include "proto/fields.h"

namespace gibbs::cli {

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
    const FieldFlag flag = *FindFlag(command.job(), command.positional[position]);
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

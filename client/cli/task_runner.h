#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/cli/task.h"
#include "client/client.h"

namespace gibbs::cli {

// Takes a task whose inputs have been read to the server, and its results to their files.
class TaskRunner {
 public:
  // Checks the destinations.
  static absl::StatusOr<TaskRunner> Prepare(Task task);

  Task& task() { return task_; }

  // Errors name the user's files. Unless `again` or a report needs them, the inputs are given up.
  absl::StatusOr<Attempt> Solve(const Client& client, bool show_progress, Interrupter& interrupter,
                                bool again = false);

  // Writes all the files or none. The outputs are those of `best`.
  absl::Status Save(const std::vector<Attempt>& attempts, const Attempt& best) &&;

 private:
  absl::Status NameFile(const absl::Status& status) const;

  Task task_;
  bool dry_ = false;
};

}  // namespace gibbs::cli

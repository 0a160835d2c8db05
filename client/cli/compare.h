#pragma once

#include <string>
#include <vector>

#include "client/cli/task_runner.h"

namespace gibbs::cli {

// Runs one problem with each of `solvers` in turn or, if there are none, with all that fit it. What
// the first run chose of the energy holds for the others.
absl::StatusOr<std::vector<Attempt>> Compare(TaskRunner& runner, std::vector<std::string> solvers,
                                             const Client& client, bool show_progress,
                                             Interrupter& interrupter);

}  // namespace gibbs::cli

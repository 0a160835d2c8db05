#pragma once

#include <string>
#include <variant>
#include <vector>

#include "client/cli/task.h"
#include "client/connection.h"

namespace gibbs::cli {

struct BatchOptions {
  std::string format;  // The results' extension, without a dot. Default: by the job and the input.
  int parallel = 0;    // Jobs in flight. Default: twice what the replicas run at once.
};

// What the user asked for. The files of options have been read, and `inputs` not yet.
struct Invocation {
  enum class Action { kJob, kBatch, kCompare, kHealth, kInfo };

  Action action = Action::kJob;
  Connection server;            // Without an address, the service runs in this process.
  double deadline_seconds = 0;  // Of each job; 0 for none.
  bool json = false;
  bool quiet = false;
  const JobCommand* command = nullptr;
  Task task;                        // In a batch, its destinations are folders.
  std::vector<std::string> inputs;  // The files that were given without a name.
  BatchOptions batch;
  std::vector<std::string> solvers;  // To compare. Default: all that fit.
};

// Known even if the command line cannot be parsed.
bool WantsJson(int argc, const char* const* argv);

// Returns an exit code in place of an invocation after it has printed help or a usage error.
absl::StatusOr<std::variant<Invocation, int>> ParseCommandLine(int argc, const char* const* argv);

}  // namespace gibbs::cli

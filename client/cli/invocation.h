#pragma once

#include <string>
#include <variant>
#include <vector>

#include "client/cli/field_flags.h"
#include "client/connection.h"

namespace gibbs {

// What the user asked for, with its input files read.
struct Invocation {
  enum class Action { kJob, kHealth, kInfo };

  Action action = Action::kJob;
  Connection server;  // Without an address, the service runs in this process.
  bool json = false;
  bool quiet = false;
  v1::Job job;
  SourceFiles sources;
  std::vector<std::string> output_paths;  // One for each of the job's outputs.
  std::string trace_path;
  std::string model_path;
};

// Returns an exit code in place of an invocation after it has printed help or a usage error.
absl::StatusOr<std::variant<Invocation, int>> ParseCommandLine(int argc, const char* const* argv);

}  // namespace gibbs

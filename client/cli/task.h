#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "client/cli/commands/command.h"
#include "client/cli/field_flags.h"
#include "gibbs/v1/service.pb.h"

namespace gibbs::cli {

// The files that a job writes. Those that are not wanted are empty.
struct Destinations {
  // The outputs first.
  std::vector<std::string> Paths() const;

  std::map<v1::OutputKind, std::string> outputs;
  std::string trace;
  std::string model;
  std::string report;
};

// A job with the files that it comes from and goes to.
struct Task {
  // Reads files into the fields that the command takes without a name, in order.
  absl::Status AddInputs(const JobCommand& command, std::span<const std::string> paths);
  absl::StatusOr<FieldFlag> SolverFlag() const;
  absl::Status SetSolver(const std::string& name);
  std::vector<std::string> SourcePaths() const;

  v1::Job job;
  SourceFiles sources;
  Destinations to;
};

// One run of it.
struct Attempt {
  std::string solver;  // Only in a comparison.
  v1::ProcessResponse response;
  std::vector<v1::Progress> trace;
};

}  // namespace gibbs::cli

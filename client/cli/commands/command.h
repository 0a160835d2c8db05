#pragma once

#include <string>
#include <vector>

#include "gibbs/v1/job.pb.h"

namespace gibbs::cli {

// How a batch's files make jobs.
enum class Batching {
  kEach,
  kPairs,
  kConsecutive,   // Each with the next.
  kAgainstFirst,  // The first with each of the others.
  kTogether,      // One job.
};

// What the command line adds to a job's fields.
struct JobCommand {
  // A second command for a job, with other defaults.
  struct Variant {
    std::string job;
    std::string help;
    void (*prepare)(v1::Job& job) = nullptr;  // Called before the options are applied.
    std::vector<std::string> required;        // Options.
  };

  // Its field of Job.
  const std::string& job() const { return variant.job.empty() ? name : variant.job; }

  std::string name;
  std::vector<std::string> positional;        // The flags whose files are given without a name.
  std::vector<std::string> usual;             // The few that --help lists first.
  std::vector<v1::OutputKind> other_outputs;  // Beside -o, each as a flag of its own name.
  std::string example;
  Batching batching = Batching::kEach;
  const char* extension = nullptr;  // Of a batch's results. Default: as the input's.
  Variant variant;
};

std::vector<JobCommand> RestorationCommands();
std::vector<JobCommand> CorrespondenceCommands();
std::vector<JobCommand> DiscreteCommands();

// All of those.
inline const std::vector<JobCommand>& JobCommands() {
  static const std::vector<JobCommand> commands = [] {
    std::vector<JobCommand> all;
    for (const auto& family : {RestorationCommands(), CorrespondenceCommands(), DiscreteCommands()})
      all.insert(all.end(), family.begin(), family.end());
    return all;
  }();
  return commands;
}

}  // namespace gibbs::cli

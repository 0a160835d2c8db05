#pragma once

#include <string>
#include <vector>

#include "gibbs/v1/image.pb.h"

namespace gibbs {

// What the command line adds to a job's fields.
struct JobCommand {
  std::string name;
  std::vector<std::string> positional;        // The flags whose files are given without a name.
  std::vector<v1::OutputKind> other_outputs;  // Beside -o, each as a flag of its own name.
  std::string example;
};

inline const std::vector<JobCommand>& JobCommands() {
  static const std::vector<JobCommand> commands = {
      {"denoise", {"image"}, {}, "gibbs denoise noisy.png -o clean.png"},
      {"mrf",
       {},
       {v1::OUTPUT_KIND_CONFIDENCE},
       "gibbs mrf --unary U.npy --pairwise V.npy -o labels.npy"},
  };
  return commands;
}

}  // namespace gibbs

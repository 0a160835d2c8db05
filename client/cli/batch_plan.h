#pragma once

#include <string>
#include <vector>

#include "client/cli/invocation.h"

namespace gibbs::cli {

// One job of a batch.
struct BatchItem {
  std::string name;  // The input that its results are named after.
  std::vector<std::string> inputs;
  Destinations to;
};

// Divides the inputs into jobs, and makes the folders for
// their results. Those mirror the inputs' folders below the one that holds them all.
absl::StatusOr<std::vector<BatchItem>> PlanBatch(const Invocation& invocation);

}  // namespace gibbs::cli

#pragma once

#include <string>
#include <vector>

#include "client/cli/task.h"

namespace gibbs::cli {

// One web page that needs no other file. The last output of `best` is its raw main result.
std::string ReportPage(Task task, const std::vector<Attempt>& attempts, const Attempt& best);

}  // namespace gibbs::cli
